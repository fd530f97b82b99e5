/* A trajectory as it stands on disk: a manifest, the parts that it lists, and a marker. */
#pragma once

#include "modules/run/manifest.h"
#include "modules/run/table.h"
#include "modules/run/writer.h"

#define SUPERSEDED_DIRECTORY "superseded"
#define DAMAGED_DIRECTORY "damaged"
#define PART_PREFIX "part-"
#define PART_SUFFIX ".parquet"
#define DATASET_VERSION "tnio-parquet-dataset-v2"
#define PAGE_VERSION "tnio-parquet-page-v1"

/* The manifest lists only the last parts, so that a flush never costs more. The earlier ones are
 * in a chain of pages, which are files that list this many each. */
enum { PAGE_PARTS = 16 };

typedef struct dataset {
    folder place;
    tnio_value *manifest;
    buffer pages; /* of tnio_value *, the oldest first */
    const dialect *dialect;
    tnio_value *metadata;
    part_rules rules;
    /* The last mark's, which the next one continues. */
    blake3_hasher mark_hasher;
    int64_t num_hashed;
} dataset;

#define NO_DATASET ((dataset){.place.fd = -1})
#define SCOPED_DATASET(name) __attribute__((cleanup(dataset_clear))) dataset name = NO_DATASET

/* qslib's has fixed columns, no pages, and no way to record a lost part. */
static inline bool dataset_is_fixed(const dataset *self) {
    return self->dialect->columns != NULL;
}

static inline bool dataset_holds_missing(const dataset *self) {
    return same_text(text_member(self->manifest, "schema_version"), DATASET_VERSION);
}

/* What the manifest says. The marker may still be missing. */
static inline bool dataset_is_finished(const dataset *self) {
    return int_member(self->manifest, "complete");
}

static inline bool is_lost(const tnio_value *entry) {
    return int_member(entry, "lost");
}

/* dataset.c */
/* Opens `place` at a trajectory or in a run. For a run, `config` becomes the run's. */
tnio_status dataset_find(dataset *self, tnio_job *job, const char *path, binding *config,
                         tnio_error **err);
/* Reads the manifest of `place`, which is open, and checks that it belongs to `config`. */
tnio_status dataset_read(dataset *self, tnio_job *job, const binding *config, tnio_error **err);
void dataset_clear(dataset *self);
/* Makes `out` the writer of `place`, which is open. `outer` may be NULL. */
tnio_status dataset_open_writer(dataset *self, writer *outer, tnio_job *job, writer *out,
                                tnio_error **err);
/* For a command that mends one: finds it, takes its lock and reads it. */
tnio_status dataset_open_to_mend(dataset *self, tnio_job *job, const char *path, writer *out,
                                 tnio_error **err);
/* Whether the stored manifest is still the one that was read. */
tnio_status dataset_is_current(const dataset *self, bool *out, tnio_error **err);

/* Those of one part or, if `entry` is NULL, the manifest's. */
tnio_status dataset_part_columns(const dataset *self, const tnio_value *entry, tnio_value **out,
                                 tnio_error **err);
/* Those of a trajectory that has the first `count` parts. */
tnio_status dataset_columns(const dataset *self, int64_t count, tnio_value **out, tnio_error **err);
/* Checks a part's checksum and, unless `sink` is NULL, decodes it into that. */
tnio_status dataset_verify_part(const dataset *self, const tnio_value *entry, tnio_job *job,
                                tally *count, row_sink *sink, tnio_error **err);
/* The same for every part that is not lost. */
tnio_status dataset_verify(const dataset *self, tnio_job *job, tally *count, row_sink *sink,
                           tnio_error **err);
/* Gives `report` the list "lost", and `job` a note for each stretch of lost rows. */
tnio_status dataset_report_lost(const dataset *self, tnio_job *job, tnio_value *report,
                                tnio_error **err);
/* Whether the marker is there. A wrong one, or one that the manifest denies, is an error. */
tnio_status dataset_find_marker(const dataset *self, bool *found, tnio_error **err);
tnio_status dataset_publish_marker(const dataset *self, tnio_error **err);

/* A mark tells a checkpoint's successor which parts there were: the first `count`. */
tnio_status dataset_mark(dataset *self, int64_t count, tnio_value **out, tnio_error **err);
/* Fails unless the dataset starts with those parts. A NULL `mark` has none. */
tnio_status dataset_check_mark(dataset *self, const tnio_value *mark, tnio_error **err);

/* pages.c */
int64_t dataset_count(const dataset *self);
/* A part's entry. */
const tnio_value *dataset_part(const dataset *self, int64_t index);
/* The entry of a page's own file. NULL past the last. */
const tnio_value *dataset_page_file(const dataset *self, int64_t index);
bool is_page_name(const char *name);
tnio_status pages_read(dataset *self, tnio_job *job, tnio_error **err);
void pages_clear(buffer *pages);

typedef struct revision {
    int64_t num_kept;          /* of the parts that there are */
    const tnio_value *added;   /* the entries after those; may be NULL */
    const tnio_value *columns; /* a new list for the manifest; may be NULL */
    bool is_complete;
} revision;

/* Replaces the manifest. A failure leaves `self` as it was, and may be tried again. */
tnio_status dataset_commit(dataset *self, revision next, tnio_error **err);

/* parts.c */
/* A part that is encoded, and not yet listed. */
typedef struct sealed_part {
    buffer file;
    tnio_value *columns;
    int64_t num_rows;
    /* From the first attempt to write it. A later one repeats that, so it leaves no stray file. */
    int64_t number;
} sealed_part;

/* Writes the parts, and lists all of them or none. The `declared` columns, and those of the very
 * first part, become the manifest's. */
tnio_status dataset_add_parts(dataset *self, const tnio_value *declared, sealed_part *parts,
                              int64_t count, tnio_error **err);
/* Verifies every part, and does what is left to do of finishing. */
tnio_status dataset_finish(dataset *self, writer *author, tnio_job *job, tnio_error **err);

/* aside.c */
tnio_status move_damaged(const folder *place, const char *name, tnio_error **err);
bool is_part_name(const char *name);
/* For a directory without a manifest. That is written first, so parts mean that it was lost. */
tnio_status check_has_no_rows(const folder *place, tnio_error **err);
/* The names that match *.parquet, and are lost or not in the manifest. */
tnio_status dataset_find_unlisted(const dataset *self, tnio_value **out, tnio_error **err);
/* Moves those aside, so that a reader of *.parquet finds no row twice, and deletes the pages that
 * have left the chain. `job` gets a note for each part, and may be NULL. */
tnio_status dataset_sweep(const dataset *self, tnio_job *job, tnio_error **err);
/* Records the damaged parts as lost, and moves them aside. `*out` is dataset_report_lost's list. */
tnio_status dataset_set_aside(dataset *self, writer *author, tnio_job *job, tnio_value **out,
                              tnio_error **err);
/* Adds that way out to the error of a damaged part. */
void suggest_setting_aside(const dataset *self, tnio_error **err);
