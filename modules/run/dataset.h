/* A trajectory as it stands on disk: a manifest, the parts that it lists, and a marker. */
#pragma once

#include "modules/run/manifest.h"
#include "modules/run/table.h"
#include "modules/run/writer.h"

#define SUPERSEDED_DIRECTORY "superseded"
#define PART_SUFFIX ".parquet"

typedef struct dataset {
    folder place;
    tnio_value *manifest;
    const dialect *dialect;
    tnio_value *columns, *metadata;
    part_rules rules;
} dataset;

#define NO_DATASET ((dataset){.place.fd = -1})
#define SCOPED_DATASET(name) __attribute__((cleanup(dataset_clear))) dataset name = NO_DATASET

/* Opens `place` at a trajectory or in a run. For a run, `config` becomes the run's. */
tnio_status dataset_find(dataset *self, tnio_job *job, const char *path, binding *config,
                         tnio_error **err);
/* Reads the manifest of `place`, which is open, and checks that it belongs to `config`. */
tnio_status dataset_read(dataset *self, tnio_context *ctx, const binding *config, tnio_error **err);
void dataset_clear(dataset *self);
/* Makes `out` the writer of `place`, which is open. `outer` may be NULL. */
tnio_status dataset_open_writer(dataset *self, writer *outer, tnio_job *job, writer *out,
                                tnio_error **err);

static inline const tnio_value *dataset_parts(const dataset *self) {
    return tnio_value_get(self->manifest, "parts");
}

/* What the manifest says. The marker may still be missing. */
static inline bool dataset_is_finished(const dataset *self) {
    return int_member(self->manifest, "complete");
}

/* Checks the checksum of every part and, unless `num_rows` is NULL, decodes it as part_decode. */
tnio_status dataset_verify(const dataset *self, tnio_job *job, tally *count, int64_t *num_rows,
                           tnio_value *into, tnio_error **err);
/* The names that match *.parquet, and are not in the manifest. */
tnio_status dataset_find_unlisted(const dataset *self, tnio_value **out, tnio_error **err);
/* Whether the marker is there. A wrong one, or one that the manifest denies, is an error. */
tnio_status dataset_find_marker(const dataset *self, bool *found, tnio_error **err);
tnio_status dataset_publish_marker(const dataset *self, tnio_error **err);

/* A mark tells a checkpoint's successor which parts there were: the first `count`. */
tnio_status dataset_mark(const dataset *self, int64_t count, tnio_value **out, tnio_error **err);
/* Fails unless the dataset starts with those parts. A NULL `mark` has none. */
tnio_status dataset_check_mark(const dataset *self, const tnio_value *mark, tnio_error **err);
