/* Prints the blocks of a tensor. */
#include "cli/dump/dump.h"

typedef struct elements {
    const tnio_scalar_type *type;
    const char *data;
} elements;

static cell element_at(const void *source, int64_t index) {
    const elements *self = source;
    const tnio_scalar_type *type = self->type;
    const char *bytes = self->data + index * type->size;
    cell result = {.kind = CELL_REAL};
    if (type->number_class == TNIO_UNSIGNED && type->size == sizeof result.integer) {
        result.kind = CELL_UNSIGNED;
        memcpy(&result.integer, bytes, sizeof result.integer);
    } else if (type->number_class < TNIO_REAL && type->to_integers &&
               type->to_integers(bytes, 1, &result.integer) == 0) {
        result.kind = CELL_SIGNED;
    } else {
        type->to_pairs(bytes, 1, result.pair);
    }
    return result;
}

static bool is_complex(const tnio_tensor *tensor) {
    return tnio_tensor_scalar_type(tensor)->number_class == TNIO_COMPLEX;
}

static bool has_charges(const tnio_tensor *tensor) {
    return tnio_symmetry_num_kinds(tnio_tensor_symmetry(tensor)) > 0;
}

/* Whether it is one array, with nothing to say of its blocks. */
static bool is_plain(const tnio_tensor *tensor) {
    bool plain = !has_charges(tensor) && tnio_tensor_has_all_blocks(tensor);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        plain &= tnio_leg_num_sectors(tnio_tensor_leg(tensor, axis)) <= 1;
    }
    return plain;
}

static tnio_status print_sectors(dump_style style, const tnio_tensor *tensor, const int64_t *key,
                                 tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    putchar('[');
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const int64_t *labels = tnio_leg_labels(tnio_tensor_leg(tensor, axis));
        SCOPED_ARRAY(char, text);
        TRY(tnio_sector_print(symmetry, labels + key[axis] * tnio_symmetry_width(symmetry), &text,
                              err));
        (void)fputs(axis ? ", " : "", stdout);
        TRY(print_text(style, text, err));
    }
    putchar(']');
    return TNIO_OK;
}

static void print_label(dump_style style, const char *label) {
    printf(style == AS_JSON ? ", \"%s\": " : ", %s ", label);
}

/* The members of the block's JSON map, or the same as a comment. */
static tnio_status print_heading(dump_style style, const tnio_tensor *tensor, int64_t block,
                                 const int64_t *key, const grid *numbers, tnio_error **err) {
    printf(style == AS_JSON ? "{\"block\": %" PRId64 : "# block %" PRId64, block);
    if (has_charges(tensor)) {
        print_label(style, "sectors");
        TRY(print_sectors(style, tensor, key, err));
    }
    if (!tnio_symmetry_is_abelian(tnio_tensor_symmetry(tensor))) {
        print_label(style, "key");
        print_integers(tnio_tensor_key_width(tensor), key);
    }
    print_label(style, "start");
    print_integers(numbers->rank, numbers->start);
    print_label(style, "shape");
    print_integers(numbers->rank, numbers->shape);
    (void)fputs(style == AS_JSON ? ", \"values\":\n" : "\n", stdout);
    return TNIO_OK;
}

static tnio_status print_block(dump_style style, const tnio_tensor *tensor, int64_t block,
                               tnio_error **err) {
    SCOPED_ARRAY(int64_t, shape);
    SCOPED_ARRAY(int64_t, start);
    SCOPED_ARRAY(char, data);
    int64_t rank = tnio_tensor_rank(tensor);
    const int64_t *key = NULL;
    int64_t size = 0;
    TRY_ALLOCATE(shape, rank, err);
    TRY_ALLOCATE(start, rank, err);
    TRY(tnio_tensor_block(tensor, block, &key, shape, NULL, &size, err));
    TRY_ALLOCATE(data, size, err);
    TRY(tnio_tensor_read_block(tensor, block, TNIO_ROW_MAJOR, data, size, err));
    for (int64_t axis = 0; axis < rank; axis++) {
        start[axis] = tnio_leg_offsets(tnio_tensor_leg(tensor, axis))[key[axis]];
    }
    elements source = {tnio_tensor_scalar_type(tensor), data};
    grid numbers = {rank, shape, start, is_complex(tensor), element_at, &source};
    char prefix[24] = "";
    bool has_heading = !is_plain(tensor);
    if (has_heading && style == AS_CSV) {
        (void)snprintf(prefix, sizeof prefix, "%" PRId64 ",", block);
    } else if (has_heading) {
        TRY(print_heading(style, tensor, block, key, &numbers, err));
    }
    TRY(print_grid(style, &numbers, prefix, err));
    (void)fputs(has_heading && style == AS_JSON ? "}" : "", stdout);
    return TNIO_OK;
}

static tnio_status print_start(dump_style style, const char *path, const tnio_tensor *tensor,
                               tnio_error **err) {
    int64_t rank = tnio_tensor_rank(tensor);
    SCOPED_ARRAY(int64_t, shape);
    TRY_ALLOCATE(shape, rank, err);
    for (int64_t axis = 0; axis < rank; axis++) {
        shape[axis] = tnio_leg_dim(tnio_tensor_leg(tensor, axis));
    }
    if (style == AS_JSON) {
        TRY(print_json_head(path, tnio_tensor_scalar(tensor), rank, shape, err));
        printf(is_plain(tensor) ? ", \"values\":\n" : ", \"blocks\": [\n");
    } else if (style == AS_CSV) {
        (void)fputs(is_plain(tensor) ? "" : "block,", stdout);
        print_grid_columns(rank, is_complex(tensor));
    } else if (rank > 2 || !is_plain(tensor)) {
        print_shape_comment(rank, shape);
    }
    return TNIO_OK;
}

tnio_status dump_tensor(dump_style style, const char *path, const tnio_tensor *tensor,
                        int64_t block, tnio_error **err) {
    SCOPED(tensor, fetched);
    TRY(tnio_tensor_check_plugins(tensor, err));
    int64_t count = tnio_tensor_num_blocks(tensor);
    if (block >= count) {
        return FAIL(err, TNIO_ERR_NOT_FOUND,
                    "there is no block %" PRId64 ", as it has %" PRId64 ", from 0", block, count);
    }
    /* A damaged tensor prints nothing, rather than half of itself. */
    TRY(tnio_tensor_fetch(tensor, &fetched, err));
    TRY(print_start(style, path, fetched, err));
    int64_t first = max_i64(block, 0);
    for (int64_t i = first; i < (block < 0 ? count : block + 1); i++) {
        (void)fputs(style == AS_JSON && i > first ? ",\n" : "", stdout);
        TRY(print_block(style, fetched, i, err));
    }
    if (style == AS_JSON) {
        puts(!is_plain(tensor) ? "]}" : count == 0 ? "[]}" : "}");
    }
    return TNIO_OK;
}
