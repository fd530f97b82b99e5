/* `tnio dump` prints numbers as text, CSV or JSON. */
#pragma once

#include "cli/cli.h"

typedef enum dump_style { AS_TEXT, AS_CSV, AS_JSON } dump_style;

/* One entry of an array. */
typedef struct cell {
    enum { CELL_SIGNED, CELL_UNSIGNED, CELL_REAL, CELL_TEXT } kind;
    int64_t integer; /* the bits of an unsigned one */
    double pair[2];
    const char *text;
} cell;

/* An array in row-major order. */
typedef struct grid {
    int64_t rank;
    const int64_t *shape;
    const int64_t *start; /* of each axis in a larger array, or NULL */
    bool is_complex;
    cell (*at)(const void *source, int64_t index);
    const void *source;
} grid;

/* grid.c. These leave a failure to write to the check of standard output at the exit. */
/* With the fewest digits that read back exactly. */
void print_real(dump_style style, double number);
/* Quoted, so that it stays text in a terminal and in a spreadsheet. */
tnio_status print_text(dump_style style, const char *text, tnio_error **err);
/* The names of the CSV columns of a grid, which end the line. */
void print_grid_columns(int64_t rank, bool is_complex);
/* As text, a line for each row. As JSON, nested lists. As CSV, a line for each entry, which starts
 * with `prefix`. */
tnio_status print_grid(dump_style style, const grid *self, const char *prefix, tnio_error **err);
/* Starts the JSON map of an array, and leaves it open. */
tnio_status print_json_head(const char *path, const char *scalar, int64_t rank,
                            const int64_t *shape, tnio_error **err);
/* For text whose lines do not show the shape. */
void print_shape_comment(int64_t rank, const int64_t *shape);
/* Such as "[2, 3]". */
void print_integers(int64_t count, const int64_t *integers);

/* tensor.c: all blocks, if `block` is -1. */
tnio_status dump_tensor(dump_style style, const char *path, const tnio_tensor *tensor,
                        int64_t block, tnio_error **err);
/* attribute.c: a number, a text, or nested lists of them. `path` may be NULL. */
tnio_status dump_attribute(dump_style style, const tnio_document *document, const char *path,
                           tnio_error **err);
/* bonds.c: of the state that is the document's one object. All bonds, if `bond` is -1. */
tnio_status dump_bonds(const invocation *call, dump_style style, const tnio_document *state,
                       int64_t bond, tnio_error **err);
