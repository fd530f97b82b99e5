#include "core/base/value.h"

typedef struct children {
    int64_t count;
    int64_t capacity; /* a map's is a power of two */
    char **keys;      /* maps only */
    int64_t *slots;   /* large maps only: 2 * capacity positions, each plus 1 */
    tnio_value items[];
} children;

enum { UNINDEXED_CAPACITY = 16 };

static children *children_of(const tnio_value *self) {
    return self && (self->type == TNIO_LIST || self->type == TNIO_MAP) ? self->children : NULL;
}

static bool owns_memory(const tnio_value *self) {
    return self->type == TNIO_TEXT || self->type == TNIO_LIST || self->type == TNIO_MAP;
}

void value_clear(tnio_value *self) {
    children *held = children_of(self);
    if (held) {
        for (int64_t i = 0; i < held->count; i++) {
            if (owns_memory(&held->items[i])) {
                value_clear(&held->items[i]);
            }
        }
        for (int64_t i = 0; held->keys && i < held->count; i++) {
            free(held->keys[i]);
        }
        free(held->keys);
        free(held->slots);
        free(held);
    } else if (self->type == TNIO_TEXT) {
        free(self->text);
    }
    self->type = TNIO_NULL;
    self->bits = 0;
}

tnio_status tnio_value_new(tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out);
    *out = calloc(1, sizeof **out);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

void tnio_value_free(tnio_value *root) {
    if (root && root->depth == 0) {
        value_clear(root);
        free(root);
    }
}

static tnio_status set_bits(tnio_value *self, unsigned type, uint64_t bits, tnio_error **err) {
    if (err && *err) {
        return tnio_error_status(*err);
    }
    REQUIRE(self, err, "the value to set is NULL");
    value_clear(self);
    self->type = type & 15U;
    self->bits = bits;
    return TNIO_OK;
}

tnio_status tnio_value_set_null(tnio_value *self, tnio_error **err) {
    return set_bits(self, TNIO_NULL, 0, err);
}

tnio_status tnio_value_set_bool(tnio_value *self, int32_t value, tnio_error **err) {
    return set_bits(self, TNIO_BOOL, value != 0, err);
}

tnio_status tnio_value_set_int(tnio_value *self, int64_t value, tnio_error **err) {
    return set_bits(self, TNIO_INT, (uint64_t)value, err);
}

tnio_status tnio_value_set_uint(tnio_value *self, uint64_t value, tnio_error **err) {
    return set_bits(self, value > INT64_MAX ? TNIO_UINT : TNIO_INT, value, err);
}

tnio_status tnio_value_set_float(tnio_value *self, double value, tnio_error **err) {
    return set_bits(self, TNIO_FLOAT, (tnio_value){.real = value}.bits, err);
}

tnio_status tnio_value_set_list(tnio_value *self, tnio_error **err) {
    return set_bits(self, TNIO_LIST, 0, err);
}

tnio_status tnio_value_set_map(tnio_value *self, tnio_error **err) {
    return set_bits(self, TNIO_MAP, 0, err);
}

static tnio_status copy_text(const char *text, char **out, tnio_error **err) {
    REQUIRE(utf8_is_valid(text), err, "the text \"%.60s\" is not valid UTF-8", text);
    *out = strdup(text);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status tnio_value_set_text(tnio_value *self, const char *text, tnio_error **err) {
    ENTER(err, self, text);
    char *copy = NULL;
    TRY(copy_text(text, &copy, err));
    value_clear(self);
    self->type = TNIO_TEXT;
    self->text = copy;
    return TNIO_OK;
}

static tnio_status check_depth(const tnio_value *parent, tnio_error **err) {
    return parent->depth <= MAX_NESTING
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LIMIT, "values are nested more than %d deep", MAX_NESTING);
}

tnio_status tnio_value_set_ints(tnio_value *self, int64_t count, const int64_t *values,
                                tnio_error **err) {
    ENTER(err, self);
    TRY(check_array("values", values, count, err));
    TRY(tnio_value_set_list(self, err));
    if (count == 0) {
        return TNIO_OK;
    }
    TRY(check_depth(self, err));
    int64_t size = 0;
    TRY_MEMORY(checked_mul(count, sizeof *self, &size), err);
    children *held = malloc(sizeof *held + (size_t)size);
    TRY_MEMORY(held, err);
    *held = (children){.count = count, .capacity = count};
    tnio_value item = {.type = TNIO_INT, .depth = (self->depth + 1U) & 0xfffU};
    for (int64_t i = 0; i < count; i++) {
        item.integer = values[i];
        held->items[i] = item;
    }
    self->children = held;
    return TNIO_OK;
}

/* The slot that holds `key`, or the empty one where it belongs. */
static int64_t *find_slot(const children *held, const char *key) {
    uint64_t hash = hash_seed();
    for (const char *c = key; *c; c++) {
        hash = mix_hash(hash, (unsigned char)*c);
    }
    for (;; hash++) {
        int64_t *slot = &held->slots[hash & (uint64_t)(2 * held->capacity - 1)];
        if (*slot == 0 || strcmp(held->keys[*slot - 1], key) == 0) {
            return slot;
        }
    }
}

static void rebuild_slots(children *held) {
    if (held->slots) {
        memset(held->slots, 0, 2 * (size_t)held->capacity * sizeof *held->slots);
        for (int64_t i = 0; i < held->count; i++) {
            *find_slot(held, held->keys[i]) = i + 1;
        }
    }
}

static bool make_room(tnio_value *self) {
    children *held = self->children;
    if (held && held->count < held->capacity) {
        return true;
    }
    size_t capacity = held && held->capacity ? 2 * (size_t)held->capacity : 4;
    children *grown = realloc(held, sizeof *grown + capacity * sizeof(tnio_value));
    if (!grown) {
        return false;
    }
    if (!self->children) {
        memset(grown, 0, sizeof *grown);
    }
    self->children = grown;
    if (self->type == TNIO_MAP) {
        char **keys = realloc(grown->keys, capacity * sizeof *keys);
        if (!keys) {
            return false;
        }
        grown->keys = keys;
    }
    if (self->type == TNIO_MAP && capacity > UNINDEXED_CAPACITY) {
        int64_t *slots = realloc(grown->slots, 2 * capacity * sizeof *slots);
        if (!slots) {
            return false;
        }
        grown->slots = slots;
    }
    grown->capacity = (int64_t)capacity;
    rebuild_slots(grown);
    return true;
}

static tnio_value *add_child(tnio_value *self, unsigned type, tnio_error **err) {
    if (!self || (self->type != type && self->type != TNIO_NULL)) {
        set_error(err, TNIO_ERR_ARGUMENT, "expected %s", value_type_name((int32_t)type));
        return NULL;
    }
    if (check_depth(self, err) != TNIO_OK) {
        return NULL;
    }
    self->type = type & 15U;
    if (!make_room(self)) {
        (void)FAIL_MEMORY(err);
        return NULL;
    }
    tnio_value *child = &self->children->items[self->children->count++];
    *child = (tnio_value){.depth = (self->depth + 1U) & 0xfffU};
    return child;
}

tnio_value *tnio_value_push(tnio_value *self, tnio_error **err) {
    return err && *err ? NULL : add_child(self, TNIO_LIST, err);
}

tnio_value *tnio_value_put(tnio_value *self, const char *key, tnio_error **err) {
    if (err && *err) {
        return NULL;
    }
    if (!key) {
        set_error(err, TNIO_ERR_ARGUMENT, "the key is NULL");
        return NULL;
    }
    tnio_value *child = tnio_value_get(self, key);
    SCOPED_ARRAY(char, copy);
    if (child || copy_text(key, &copy, err) != TNIO_OK) {
        return child;
    }
    child = add_child(self, TNIO_MAP, err);
    if (child) {
        children *held = self->children;
        if (held->slots) {
            *find_slot(held, copy) = held->count;
        }
        held->keys[held->count - 1] = TAKE(copy);
    }
    return child;
}

/* Takes the member at `index` out of the slots, and renumbers those after it. Only the keys that
 * may have had to pass its slot are hashed again. */
static void forget_slot(children *held, int64_t index) {
    int64_t mask = 2 * held->capacity - 1;
    int64_t *slots = held->slots;
    int64_t at = find_slot(held, held->keys[index]) - slots;
    slots[at] = 0;
    for (at = (at + 1) & mask; slots[at]; at = (at + 1) & mask) {
        int64_t moved = slots[at];
        slots[at] = 0;
        *find_slot(held, held->keys[moved - 1]) = moved;
    }
    for (at = 0; index + 1 < held->count && at <= mask; at++) {
        slots[at] -= slots[at] > index;
    }
}

void tnio_value_remove(tnio_value *self, const char *key) {
    tnio_value *child = tnio_value_get(self, key);
    if (child) {
        children *held = self->children;
        int64_t index = child - held->items;
        if (held->slots) {
            forget_slot(held, index);
        }
        size_t after = (size_t)(--held->count - index);
        value_clear(child);
        free(held->keys[index]);
        memmove(child, child + 1, after * sizeof *child);
        memmove(held->keys + index, held->keys + index + 1, after * sizeof *held->keys);
    }
}

int32_t tnio_value_type(const tnio_value *self) {
    return self ? self->type : TNIO_NULL;
}

int64_t tnio_value_int(const tnio_value *self) {
    return self && (self->type == TNIO_INT || self->type == TNIO_BOOL) ? self->integer : 0;
}

uint64_t tnio_value_uint(const tnio_value *self) {
    int32_t type = tnio_value_type(self);
    return type == TNIO_UINT || (type == TNIO_INT && self->integer > 0) ? self->bits : 0;
}

double tnio_value_float(const tnio_value *self) {
    switch (tnio_value_type(self)) {
    case TNIO_FLOAT:
        return self->real;
    case TNIO_INT:
        return (double)self->integer;
    default:
        return (double)tnio_value_uint(self);
    }
}

const char *tnio_value_text(const tnio_value *self) {
    return tnio_value_type(self) == TNIO_TEXT ? self->text : NULL;
}

int64_t tnio_value_count(const tnio_value *self) {
    const children *held = children_of(self);
    return held ? held->count : 0;
}

tnio_value *tnio_value_at(const tnio_value *self, int64_t index) {
    children *held = children_of(self);
    return held && in_range(index, held->count) ? &held->items[index] : NULL;
}

const char *tnio_value_key(const tnio_value *self, int64_t index) {
    const children *held = children_of(self);
    return held && held->keys && in_range(index, held->count) ? held->keys[index] : NULL;
}

tnio_value *tnio_value_get(const tnio_value *self, const char *key) {
    children *held = children_of(self);
    if (!held || !held->keys || !key) {
        return NULL;
    }
    if (held->slots) {
        return tnio_value_at(self, *find_slot(held, key) - 1);
    }
    for (int64_t i = 0; i < held->count; i++) {
        if (held->keys[i][0] == key[0] && strcmp(held->keys[i], key) == 0) {
            return &held->items[i];
        }
    }
    return NULL;
}

int32_t tnio_value_equal(const tnio_value *a, const tnio_value *b) {
    if (!a || !b || a->type != b->type) {
        return a == b;
    }
    if (a->type == TNIO_TEXT) {
        return strcmp(a->text, b->text) == 0;
    }
    if (a->type != TNIO_LIST && a->type != TNIO_MAP) {
        return a->bits == b->bits;
    }
    bool equal = tnio_value_count(a) == tnio_value_count(b);
    for (int64_t i = 0; equal && i < tnio_value_count(a); i++) {
        const char *key = tnio_value_key(a, i);
        equal = tnio_value_equal(tnio_value_at(a, i),
                                 key ? tnio_value_get(b, key) : tnio_value_at(b, i));
    }
    return equal;
}

static tnio_status copy_into(tnio_value *self, const tnio_value *other, bool sort,
                             tnio_error **err) {
    if (other->type == TNIO_TEXT) {
        return tnio_value_set_text(self, other->text, err);
    }
    const children *held = children_of(other);
    TRY(set_bits(self, other->type, held ? 0 : other->bits, err));
    SCOPED_ARRAY(char *, keys);
    if (held && held->keys) {
        keys = copy_array(held->keys, held->count, sizeof *keys);
        TRY_MEMORY(keys, err);
        qsort(keys, sort ? (size_t)held->count : 0, sizeof *keys, by_text);
    }
    for (int64_t i = 0; held && i < held->count; i++) {
        tnio_value *child = keys ? tnio_value_put(self, keys[i], err) : tnio_value_push(self, err);
        TRY(copy_into(child, keys ? tnio_value_get(other, keys[i]) : &held->items[i], sort, err));
    }
    return TNIO_OK;
}

/* Copies aside first, because one of the two may lie inside the other. */
static tnio_status set_copy(tnio_value *self, const tnio_value *other, bool sort,
                            tnio_error **err) {
    ENTER(err, self, other);
    tnio_value copy = {.depth = self->depth};
    tnio_status status = copy_into(&copy, other, sort, err);
    value_clear(status == TNIO_OK ? self : &copy);
    if (status == TNIO_OK) {
        *self = copy;
    }
    return status;
}

tnio_status tnio_value_set_copy(tnio_value *self, const tnio_value *other, tnio_error **err) {
    return set_copy(self, other, false, err);
}

tnio_status value_set_sorted_copy(tnio_value *self, const tnio_value *other, tnio_error **err) {
    return set_copy(self, other, true, err);
}

int64_t value_nesting(const tnio_value *self) {
    int64_t below = 0;
    for (int64_t i = 0; i < tnio_value_count(self); i++) {
        below = max_i64(below, value_nesting(tnio_value_at(self, i)));
    }
    return below + (self->type == TNIO_LIST || self->type == TNIO_MAP);
}
