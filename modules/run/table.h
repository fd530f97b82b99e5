/* The parts of a trajectory as files, through the table plugin. */
#pragma once

#include <tnio/table.h>

#include "modules/run/pending.h"

#define PART_FORMAT "parquet"

/* What every part of one trajectory has. All members are borrowed. */
typedef struct part_rules {
    tnio_context *ctx;
    const tnio_value *metadata;
    bool needs_finite;
} part_rules;

/* Where decoded rows go. */
typedef struct row_sink {
    tnio_value *lists;       /* a list for each of `types`; NULL if rows are only counted */
    const tnio_value *types; /* the trajectory's columns */
    int64_t num_rows;
    int64_t held; /* about the bytes that `lists` takes */
} row_sink;

tnio_status find_part_format(tnio_context *ctx, const tnio_table_format **out, tnio_error **err);
/* `values` has one for each of `columns`, as from pending_lay_out. */
tnio_status part_encode(const part_rules *rules, const tnio_value *columns,
                        const batch_column *const *values, int64_t num_rows, buffer *out,
                        tnio_error **err);
/* Checks a part that must have these columns, and adds its rows to `sink`. */
tnio_status part_decode(const part_rules *rules, const tnio_value *columns, bool holds_missing,
                        const buffer *file, row_sink *sink, tnio_error **err);
