/* Table formats: the plugins that store the parts of a trajectory (trajectory.h). The rules of
 * tnio.h and plugin.h apply. In callbacks `err` is never NULL; give the cause alone. */
#ifndef TNIO_TABLE_H
#define TNIO_TABLE_H

#include <tnio/format.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TNIO_TABLE_INTERFACE "tnio.table/1"

/* A format's flag: `encode` heeds `present`. No other format is given a missing value. */
#define TNIO_TABLE_HOLDS_MISSING 1U

/* Columns of equal length. All of it is borrowed. */
typedef struct tnio_table {
    uint32_t struct_size;
    int64_t num_rows;
    int64_t num_columns;
    const char *const *names;
    /* A number: "f32", "f64", "c64" or "c128" (the real part, then the imaginary one), "i32",
     * "i64", "u64", or "bool", which is one byte that is 0 or 1. With "[]" after it, a vector of
     * those for each row. Or "text", in UTF-8 without a terminator. */
    const char *const *types;
    const void *const *columns;
    const tnio_value *metadata; /* a map of text */
    /* From decode: the rows that the file claims in all. The batches never add up to more. */
    int64_t total_rows;
    /* For a column of vectors or text, num_rows + 1 positions in its items or bytes: row r reaches
     * from offsets[column][r] to the next. NULL for another column. */
    const int64_t *const *offsets;
    /* For a column with missing values, a byte for each row, which is 0 where it has none. Such a
     * row keeps its place, and its number means nothing. NULL for another column. */
    const uint8_t *const *present;
} tnio_table;

typedef tnio_status (*tnio_bytes_fn)(void *user, const void *data, int64_t size, tnio_error **err);
typedef tnio_status (*tnio_rows_fn)(void *user, const tnio_table *rows, tnio_error **err);

/* All calls may run on several threads at once. */
typedef struct tnio_table_format {
    TNIO_VTABLE_HEAD;
    /* Passes the bytes of a file to `write`, in order. The same table gives the same bytes. */
    tnio_status (*encode)(const tnio_table *table, tnio_bytes_fn write, void *user,
                          tnio_error **err);
    /* Passes a file's rows to `receive` in batches of bounded size: at least one, which may be
     * empty. A null within a vector or a complex number, or a column of another type, is
     * TNIO_ERR_CORRUPT. A batch that would need memory out of all proportion to the file is
     * TNIO_ERR_LIMIT. Only `receive` can bound the sum of the vectors and text in all batches. */
    tnio_status (*decode)(const void *data, int64_t size, tnio_rows_fn receive, void *user,
                          tnio_error **err);
    /* Optional. Fails if the others could not work, as for want of a program. It is called often,
     * and before any rows are taken, whose flush may be hours away. */
    tnio_status (*prepare)(tnio_error **err);
} tnio_table_format;

#ifdef __cplusplus
}
#endif
#endif
