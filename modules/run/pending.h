/* The rows of a trajectory that are not encoded yet. A part has no nulls, so each stretch of rows
 * with the same columns and types is a batch of its own, and becomes a part. */
#pragma once

#include "modules/run/columns.h"

/* As in a tnio_table. */
typedef struct batch_column {
    buffer items, offsets;
} batch_column;

typedef struct row_batch {
    tnio_value *columns;
    batch_column *values; /* one for each column */
    int64_t num_rows;
} row_batch;

typedef struct pending_rows {
    tnio_value *declared; /* the columns whose types are fixed */
    tnio_value *columns;  /* all of the trajectory's, with these rows */
    bool is_strict;       /* each row has just the declared columns, with finite numbers */
    buffer batches;       /* of row_batch */
} pending_rows;

/* Adds all of the rows or none. Rows that do not suit their columns are TNIO_ERR_CORRUPT. */
tnio_status pending_add(pending_rows *self, int64_t num_rows, int64_t num_columns,
                        const tnio_column *given, tnio_error **err);
/* Forgets the rows of the first `count` batches. */
void pending_drop(pending_rows *self, int64_t count);
void pending_clear(pending_rows *self);
