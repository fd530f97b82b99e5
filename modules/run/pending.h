/* The rows of a trajectory that are not encoded yet. Each batch becomes a part. Another one starts
 * only when the last is full, or when no type holds a column's old and new numbers exactly. */
#pragma once

#include "modules/run/columns.h"

/* As in a tnio_table, up to `num_rows`. It is missing in the batch's later rows. */
typedef struct batch_column {
    column_type type;
    int64_t num_rows;
    buffer items, offsets, present;
} batch_column;

typedef struct row_batch {
    buffer values; /* of batch_column, in the order of the trajectory's columns */
    int64_t num_rows;
    int64_t num_clashes; /* the batches since the last flush that ended for want of a type */
} row_batch;

typedef struct pending_rows {
    tnio_value *declared; /* the columns whose types are fixed */
    tnio_value *columns;  /* all of the trajectory's, with these rows. They keep their places. */
    bool is_strict;       /* each row has just the declared columns, with finite numbers */
    buffer batches;       /* of row_batch */
} pending_rows;

/* Adds all of the rows or none. Rows that do not suit their columns are TNIO_ERR_CORRUPT. */
tnio_status pending_add(pending_rows *self, int64_t num_rows, int64_t num_columns,
                        const tnio_column *given, tnio_error **err);
/* Gives the columns of a batch's part: those that its rows have, and the declared ones. `values`
 * gets a pointer to the batch_column of each, whose buffers then reach to the last row. */
tnio_status pending_lay_out(const pending_rows *self, row_batch *batch, tnio_value **columns,
                            buffer *values, tnio_error **err);
/* Forgets the rows of the first `count` batches. */
void pending_drop(pending_rows *self, int64_t count);
void pending_clear(pending_rows *self);
