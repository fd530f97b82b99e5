/* The columns of a trajectory, as a list of {"name", "type"}, and its parts as files. */
#pragma once

#include <tnio/table.h>

#include "modules/run/common.h"

#define PART_FORMAT "parquet"

/* Reads "step:u64, energy:f64". */
tnio_status columns_parse(const char *text, tnio_value **out, tnio_error **err);
void columns_print(const tnio_value *columns, buffer *out);
/* A schema's check for such a list. */
tnio_status check_columns(tnio_value *columns, tnio_error **err);
/* The bytes in one value; 0 for an unknown type. */
int64_t column_type_size(const char *type);
tnio_status check_finite(const char *name, const char *type, int64_t count, const void *values,
                         tnio_error **err);

/* What every part of one trajectory has. All members are borrowed. */
typedef struct part_rules {
    tnio_context *ctx;
    const tnio_value *columns;
    const tnio_value *metadata;
    bool needs_finite;
} part_rules;

tnio_status find_part_format(tnio_context *ctx, const tnio_table_format **out, tnio_error **err);
/* `values` has a buffer for each column. */
tnio_status part_encode(const part_rules *rules, int64_t num_rows, const buffer *values,
                        buffer *out, tnio_error **err);
/* Checks a part and adds its rows to `*num_rows`. If `into` is not NULL, it is a map with a list
 * for each column, which gains the values. */
tnio_status part_decode(const part_rules *rules, const buffer *file, int64_t *num_rows,
                        tnio_value *into, tnio_error **err);
