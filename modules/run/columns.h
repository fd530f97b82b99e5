/* The types of a trajectory's columns. In memory, columns are a map from each name to its type, in
 * order. Records hold them as a list of {"name", "type"}, since they sort their maps. */
#pragma once

#include "modules/run/common.h"

/* Numbers are in the order in which a column widens. */
typedef enum item_kind {
    ITEM_BOOL,
    ITEM_I32,
    ITEM_I64,
    ITEM_U64,
    ITEM_F32,
    ITEM_F64,
    ITEM_C64,
    ITEM_C128,
    ITEM_TEXT,
    ITEM_UNKNOWN
} item_kind;

typedef struct column_type {
    item_kind kind;
    bool is_vector;
} column_type;

/* `name` may be NULL. */
column_type type_named(const char *name);
const char *type_name(column_type type);
/* Of one number, or 1 for text. */
int64_t item_size(item_kind kind);
/* The narrowest type that stands for both. Text, vectors and single numbers do not mix, and give
 * ITEM_UNKNOWN. */
column_type type_join(column_type a, column_type b);

static inline bool same_type(column_type a, column_type b) {
    return a.kind == b.kind && a.is_vector == b.is_vector;
}

static inline bool has_offsets(column_type type) {
    return type.is_vector || type.kind == ITEM_TEXT;
}

static inline column_type type_at(const tnio_value *columns, int64_t index) {
    return type_named(tnio_value_text(tnio_value_at(columns, index)));
}

typedef union item {
    uint8_t flag;
    int32_t i32;
    int64_t i64;
    uint64_t u64;
    float f32[2];
    double f64[2];
} item;

item item_at(item_kind kind, const void *items, int64_t index);
/* Converts to a kind that type_join gave, or from u64 to i64. An integer that would change stays,
 * and gives false. */
bool item_widen(item *self, item_kind from, item_kind to);
tnio_status check_finite(const char *name, item_kind kind, int64_t count, const void *items,
                         tnio_error **err);

/* Adds a column that the map lacks. A fault is TNIO_ERR_CORRUPT. */
tnio_status columns_add(tnio_value *columns, const char *name, const char *type, tnio_error **err);
/* Adds the columns that `self` lacks, and widens the others. A fault is TNIO_ERR_CORRUPT. */
tnio_status columns_merge(tnio_value *self, const tnio_value *other, tnio_error **err);
/* Reads "step:u64, energy:f64", or the same as a JSON object. NULL has no columns. */
tnio_status columns_parse(tnio_context *ctx, const char *text, tnio_value **out, tnio_error **err);
void columns_print(const tnio_value *columns, buffer *out);
tnio_status columns_from_list(const tnio_value *list, tnio_value **out, tnio_error **err);
/* Fills the null value `list`. */
tnio_status columns_to_list(const tnio_value *columns, tnio_value *list, tnio_error **err);
/* A schema's check for such a list. */
tnio_status check_columns(tnio_value *list, tnio_error **err);
