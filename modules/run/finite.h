/* Whether a state has blown up. NaN is normal among the results beside it, so only some objects
 * count (docs/reference/checkpoints.md#states-that-are-not-finite). */
#pragma once

#include "modules/run/common.h"

/* A search for infinities and NaN, which runs beside the caller's other work. */
typedef struct survey {
    const tnio_document *state;
    bool has_networks; /* then its plain arrays are results */
    bool *is_spoiled;  /* for each object, once the search has ended */
    bool *found;       /* the same for each tensor, as tnio_document_list_tensors numbers them */
    buffer spans;      /* of numbers that the task has to search */
    bool is_partial;   /* some numbers could not be viewed */
    bool is_shared;    /* other processes have the numbers */
    tnio_tasks *tasks;
} survey;

#define SCOPED_SURVEY(name) __attribute__((cleanup(survey_clear))) survey name = {0}

/* What a state is judged by. Either may be NULL. */
typedef struct standard {
    tnio_value *arrays; /* from the verdict on the last good state */
    tnio_value *names;  /* the user's list of what must be finite */
} standard;

typedef struct verdict {
    tnio_value *spoiled; /* a list of the paths that make the state a bad one */
    char *part;          /* such as node "A", if the first of them is a network; or NULL */
    tnio_value *arrays;  /* a map from the paths of the plain arrays to how finite they are */
    char *doubtful;      /* in a good state, an array that has just stopped being finite; or NULL */
    bool is_excused;     /* it is good only by the user's list */
} verdict;

#define SCOPED_VERDICT(name) __attribute__((cleanup(verdict_clear))) verdict name = {0}

/* `state` must last, unchanged, until survey_clear. Nothing is read that cannot be read again. */
tnio_status survey_begin(survey *self, tnio_job *job, const tnio_document *state, tnio_error **err);
/* `saved` is searched instead if the state's numbers were not at hand. */
tnio_status survey_end(survey *self, const tnio_document *saved, const standard *rules,
                       verdict *out, tnio_error **err);
void survey_clear(survey *self);
/* The verdict on a state with none before it. */
tnio_status judge_state(const tnio_document *state, verdict *out, tnio_error **err);
/* Whether its verdict can depend on the state before it. */
bool has_only_arrays(const tnio_document *state);
/* The first of the user's names that the state lacks, or NULL. The usual rules then hold too. */
const char *find_unknown(const tnio_value *names, const tnio_document *state);
void verdict_clear(verdict *self);
/* Appends "its state is not finite: ..." for a verdict's list of paths and its part. */
void describe_spoiled(const tnio_value *spoiled, const char *part, buffer *out);
