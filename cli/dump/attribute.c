/* Prints a value or a small array that a tree of results keeps as an attribute
 * (docs/formats/trees.md). */
#include "cli/branches.h"
#include "cli/dump/dump.h"
#include "support/types.h"

enum { MAX_LISTED = 12 };

static bool is_complex(const tnio_value *value) {
    return tnio_value_count(value) == 2 &&
           tnio_value_type(tnio_value_get(value, "real")) == TNIO_FLOAT &&
           tnio_value_type(tnio_value_get(value, "imag")) == TNIO_FLOAT;
}

static tnio_status fail_with_members(const tnio_document *document, const tnio_value *parent,
                                     const char *path, const char *fault, tnio_error **err) {
    SCOPED_BUFFER(names);
    int64_t count = 0;
    for (int64_t i = 0; tnio_value_key(parent, i); i++) {
        if (count++ < MAX_LISTED) {
            buffer_printf(&names, "%s%.60s", names.size ? ", " : "; the values there are ",
                          tnio_value_key(parent, i));
        }
    }
    buffer_append_text(&names, count > MAX_LISTED ? " and more" : "");
    count = tnio_document_num_objects(document);
    for (int64_t i = 0; i < min_i64(count, MAX_LISTED); i++) {
        buffer_printf(&names, "%s%.60s", i ? ", " : "; the file's objects are ",
                      tnio_document_path(document, i));
    }
    return FAIL(err, TNIO_ERR_NOT_FOUND, "%s %s%s%s", path, fault, buffer_text(&names),
                count > MAX_LISTED ? " and more" : "");
}

typedef struct array {
    buffer shape, cells;
    uint32_t types; /* a bit for each type of value among the entries */
} array;

static void array_clear(array *self) {
    buffer_clear(&self->shape);
    buffer_clear(&self->cells);
}

static cell cell_at(const void *cells, int64_t index) {
    return ((const cell *)cells)[index];
}

/* False unless the lists form an array of the shape. */
static bool flatten(array *self, const tnio_value *value, int64_t axis) {
    int32_t type = tnio_value_type(value);
    if (axis < BUFFER_COUNT(&self->shape, int64_t)) {
        bool fits = type == TNIO_LIST &&
                    tnio_value_count(value) == ((const int64_t *)self->shape.data)[axis];
        for (int64_t i = 0; fits && i < tnio_value_count(value); i++) {
            fits = flatten(self, tnio_value_at(value, i), axis + 1);
        }
        return fits;
    }
    cell entry = {.kind = CELL_REAL, .pair = {tnio_value_float(value)}};
    if (type == TNIO_BOOL || type == TNIO_INT) {
        entry = (cell){CELL_SIGNED, tnio_value_int(value), .pair = {(double)tnio_value_int(value)}};
    } else if (type == TNIO_UINT) {
        entry.kind = CELL_UNSIGNED;
        entry.integer = (int64_t)tnio_value_uint(value);
    } else if (type == TNIO_TEXT) {
        entry = (cell){CELL_TEXT, .text = tnio_value_text(value)};
    } else if (is_complex(value)) {
        entry =
            (cell){CELL_REAL, .pair = {float_member(value, "real"), float_member(value, "imag")}};
    } else if (type != TNIO_FLOAT) {
        return false;
    }
    self->types |= 1U << (unsigned)type;
    buffer_append(&self->cells, &entry, sizeof entry);
    return true;
}

static bool has_type(const array *self, int32_t type) {
    return self->types & (1U << (unsigned)type);
}

static const char *scalar_of(const array *self) {
    return has_type(self, TNIO_TEXT)    ? "text"
           : has_type(self, TNIO_MAP)   ? "c128"
           : has_type(self, TNIO_FLOAT) ? "f64"
           : has_type(self, TNIO_UINT)  ? "u64"
           : has_type(self, TNIO_INT)   ? "i64"
           : has_type(self, TNIO_BOOL)  ? "bool"
                                        : "f64";
}

static tnio_status print_array(dump_style style, const char *path, const array *self,
                               tnio_error **err) {
    grid entries = {BUFFER_COUNT(&self->shape, int64_t), self->shape.data,
                    .is_complex = has_type(self, TNIO_MAP), .at = cell_at,
                    .source = self->cells.data};
    if (style == AS_JSON) {
        TRY(print_json_head(path, scalar_of(self), entries.rank, entries.shape, err));
        printf(", \"values\":\n");
    } else if (style == AS_CSV) {
        print_grid_columns(entries.rank, entries.is_complex);
    } else if (entries.rank > 2) {
        print_shape_comment(entries.rank, entries.shape);
    }
    TRY(print_grid(style, &entries, "", err));
    (void)fputs(style == AS_JSON ? "}\n" : "", stdout);
    return TNIO_OK;
}

tnio_status dump_attribute(dump_style style, const tnio_document *document, const char *path,
                           tnio_error **err) {
    SCOPED_BUFFER(full);
    const tnio_value *value = NULL;
    const tnio_value *parent = NULL;
    path = path ? path : "/";
    TRY(resolve_path(document, path, &full, err));
    TRY(find_value(tnio_document_attributes(document), buffer_text(&full), &value, &parent, err));
    if (!value) {
        return fail_with_members(document, parent, path, "names no tensor, array or value", err);
    }
    if (same_text(type_of(types_at(tnio_document_types(document), buffer_text(&full))), "single")) {
        value = tnio_value_get(value, "value");
    }
    __attribute__((cleanup(array_clear))) array found = {0};
    for (const tnio_value *list = value; tnio_value_type(list) == TNIO_LIST;
         list = tnio_value_at(list, 0)) {
        buffer_append(&found.shape, &(int64_t){tnio_value_count(list)}, sizeof(int64_t));
    }
    TRY_MEMORY(!found.shape.failed, err);
    if (!flatten(&found, value, 0) || (has_type(&found, TNIO_TEXT) && has_type(&found, TNIO_MAP))) {
        return fail_with_members(document, value, path,
                                 "is no array of numbers or texts, so choose a part with --object",
                                 err);
    }
    TRY_MEMORY(!found.cells.failed, err);
    return print_array(style, buffer_text(&full), &found, err);
}
