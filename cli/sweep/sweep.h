/* The many inputs of one command: the files that its operands name, and those in their folders. */
#pragma once

#include "cli/cli.h"
#include "support/system/files.h"

typedef struct sweep_input {
    char *path;
    int64_t folder_length; /* of the operand's folder, with which `path` starts */
    bool is_doubtful;      /* while walking: empty or damaged if it is a result at all */
    bool is_named;         /* it is an operand, not found by a walk */
    char *name;            /* from sweep_name_inputs */
} sweep_input;

typedef struct sweep {
    buffer inputs;
    bool is_many;      /* there are several operands, or a folder was walked */
    bool holds_output; /* a walk has left out what --into names */
    char *suffixes;    /* of the installed formats */
} sweep;

void sweep_clear(sweep *self);
#define SCOPED_SWEEP(name) __attribute__((cleanup(sweep_clear))) sweep name = {0}

static inline int64_t sweep_count(const sweep *self) {
    return BUFFER_COUNT(&self->inputs, sweep_input);
}

static inline sweep_input *sweep_at(const sweep *self, int64_t index) {
    return (sweep_input *)self->inputs.data + index;
}

/* walk.c */
/* Fills the empty `out`. A walk leaves out what --into names. With `audits`, a folder that has a
 * manifest is one input. What cannot be looked at is an input too, so that its fault is reported.
 * The call's options for opening are told the inputs' formats. */
tnio_status sweep_find(const invocation *call, bool audits, sweep *out, tnio_error **err);
/* With its dot, or "". The ".5" of "g0.5" is none. */
const char *name_suffix(const char *path);
bool is_format_suffix(const sweep *self, const char *suffix);

/* A map is a set of files, whatever their names. What does not exist is in no set. */
tnio_status add_file(tnio_value *set, const char *path, tnio_error **err);
bool has_file(const tnio_value *set, const char *path);

/* names.c */
/* Names each input by its path below its operand's folder, without a format's suffix. If that makes
 * names alike, they start at the folder that all operands lie in. Some may still be alike. */
tnio_status sweep_name_inputs(sweep *self, tnio_error **err);
/* The inputs, ordered by their names as objects are by their paths. The caller frees the array. */
tnio_status sweep_sort_by_name(const sweep *self, sweep_input ***out, tnio_error **err);
/* A set of the inputs' files. */
tnio_status sweep_list_files(const sweep *self, tnio_value **out, tnio_error **err);
/* Refuses a target that is one of `files`, or lies inside one. `what` says what they are. */
tnio_status check_spares(const tnio_value *files, const char *what, const char *target,
                         tnio_error **err);
/* Refuses a target that exists, unless the `plan` of its save may replace it. */
tnio_status check_is_new(const tnio_value *plan, const char *target, tnio_error **err);

/* each.c */
/* Prints an input's line, or with --json fills `entry`. */
typedef tnio_status (*sweep_fn)(const invocation *call, const sweep_input *input, void *user,
                                tnio_value *entry, tnio_error **err);
/* A failure costs only its input: it is printed, and sets `call->failed`. With --json, the entries
 * are printed as a list. */
tnio_status sweep_each(invocation *call, const sweep *self, sweep_fn visit, void *user,
                       tnio_error **err);
