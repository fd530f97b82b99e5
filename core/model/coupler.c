/* Weights and Clebsch-Gordan coefficients of a product, from those of its kinds. */
#include "core/model/coupler.h"

#include <math.h>
#include <search.h>

enum { MAX_MEMBERS = 1 << 20 };

typedef struct result {
    buffer key; /* a label for weights; three labels and a copy for coefficients */
    int64_t count;
    buffer items;
} result;

static void result_free(void *state) {
    result *self = state;
    if (self) {
        buffer_clear(&self->key);
        buffer_clear(&self->items);
        free(self);
    }
}

static void scoped_result(result **variable) {
    result_free(*variable);
}

static int compare_results(const void *first, const void *second) {
    const buffer *a = &((const result *)first)->key;
    const buffer *b = &((const result *)second)->key;
    if (a->size != b->size) {
        return a->size < b->size ? -1 : 1;
    }
    return compare_integers(a->data, b->data, BUFFER_COUNT(a, int64_t));
}

tnio_status tnio_coupler_new(tnio_symmetry *symmetry, tnio_coupler **out, tnio_error **err) {
    ENTER_OUT(err, out, symmetry);
    TRY(symmetry_check_plugins(symmetry, err));
    SCOPED(coupler, self);
    TRY_ALLOCATE(self, 1, err);
    *self = (tnio_coupler){
        .references = 1, .symmetry = symmetry_use(symmetry), .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(coupler_bind(self, err));
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_coupler *tnio_coupler_retain(tnio_coupler *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_coupler_free(tnio_coupler *self) {
    if (self && drop_reference(&self->references)) {
        tdestroy(self->results, result_free);
        tnio_symmetry_free(self->symmetry);
        tnio_symmetry_free(self->subgroup);
        free(self->kinds);
        free(self);
    }
}

int32_t tnio_coupler_is_complex(const tnio_coupler *self) {
    return self && self->is_complex;
}

tnio_symmetry *tnio_coupler_subgroup(const tnio_coupler *self) {
    return self ? self->subgroup : NULL;
}

/* Names the plugin, and the `count` labels that it was given. */
static tnio_status fail_data(const coupled_kind *part, const int64_t *labels, int64_t count,
                             int64_t stride, tnio_status status, const char *reason,
                             tnio_error **err) {
    SCOPED_BUFFER(text);
    for (int64_t i = 0; i < count; i++) {
        buffer_append_text(&text, i == 1 ? " x " : i ? " to " : "");
        sector_append_text(part->kind, labels + i * stride + part->at, &text);
    }
    return FAIL(err, status_of_reason(reason, status), "no %s of %s for %s: %s",
                count > 1 ? "coefficients" : "weights", part->kind->name, buffer_text(&text),
                reason);
}

static tnio_status count_members(const tnio_symmetry *symmetry, const int64_t *label, int64_t *out,
                                 tnio_error **err) {
    double dimension = 0;
    TRY(tnio_sector_describe(symmetry, label, &dimension, NULL, err));
    bool is_whole = dimension >= 0.5 && fabs(dimension - round(dimension)) < 1e-6;
    if (is_whole && dimension <= MAX_MEMBERS) {
        *out = (int64_t)round(dimension);
        return TNIO_OK;
    }
    SCOPED_BUFFER(text);
    sector_append_text(symmetry, label, &text);
    return FAIL(
        err, dimension > MAX_MEMBERS ? TNIO_ERR_LIMIT : TNIO_ERR_UNSUPPORTED,
        "the sector %s of %s has the dimension %.9g, and only 1 to %d members can be listed",
        buffer_text(&text), symmetry->name, dimension, MAX_MEMBERS);
}

static int64_t most_bytes(const tnio_coupler *self) {
    return self->symmetry->ctx->limits.max_expanded_bytes;
}

static const char TOO_MANY[] = "they pass the limit max_expanded_bytes";

static tnio_status find_weights(const tnio_coupler *self, result *out, tnio_error **err) {
    const int64_t *label = out->key.data;
    int64_t width = self->subgroup->width;
    TRY(count_members(self->symmetry, label, &out->count, err));
    if (out->count * width * (int64_t)sizeof *label > most_bytes(self)) {
        return FAIL(err, TNIO_ERR_LIMIT, "no weights of %s: %s", self->symmetry->name, TOO_MANY);
    }
    int64_t *weights = buffer_extend(&out->items, out->count * width * (int64_t)sizeof *label);
    TRY_MEMORY(weights, err);
    for (int64_t i = 0, period = out->count; i < self->symmetry->num_kinds; i++) {
        const coupled_kind *part = &self->kinds[i];
        int64_t members = 0;
        SCOPED_ARRAY(int64_t, own);
        TRY(count_members(part->kind, label + part->at, &members, err));
        TRY_ALLOCATE(own, members * part->weight_width, err);
        if (!part->data) {
            copy_integers(own, label + part->at, part->weight_width);
        } else if (part->data->weights) {
            const char *reason = part->data->weights(part->kind->params, label + part->at, own);
            if (reason) {
                return fail_data(part, label, 1, 0, TNIO_ERR_UNSUPPORTED, reason, err);
            }
        }
        period /= members;
        for (int64_t k = 0; k < out->count; k++) {
            copy_integers(weights + k * width + part->weight_at,
                          own + k / period % members * part->weight_width, part->weight_width);
        }
    }
    for (int64_t k = 0; k < out->count; k++) {
        SCOPED(error, fault);
        tnio_status status = sector_validate(self->subgroup, weights + k * width, &fault);
        if (status != TNIO_OK) {
            return FAIL(err, status == TNIO_ERR_MEMORY ? status : TNIO_ERR_PLUGIN,
                        "a weight of %s: %s", self->symmetry->name, tnio_error_message(fault));
        }
    }
    return TNIO_OK;
}

/* The coefficients of one kind, as its plugin emits them. */
typedef struct collected {
    buffer items;
    int64_t members[3];
    int64_t most_bytes;
    bool may_be_complex;
    const char *fault;
} collected;

static void collected_clear(collected *self) {
    buffer_clear(&self->items);
}

static int32_t collect(void *sink, const tnio_coefficient *item) {
    collected *self = sink;
    if (!in_range(item->a, self->members[0]) || !in_range(item->b, self->members[1]) ||
        !in_range(item->c, self->members[2])) {
        self->fault = "the plugin gives a member beyond a sector's dimension";
    } else if (!isfinite(item->real) || !isfinite(item->imaginary)) {
        self->fault = "the plugin gives one that is not finite";
    } else if (item->imaginary != 0 && !self->may_be_complex) {
        self->fault = "the plugin gives a complex one without the flag TNIO_COUPLING_COMPLEX";
    } else if (self->items.size >= self->most_bytes) {
        self->fault = TOO_MANY;
    } else if (item->real != 0 || item->imaginary != 0) {
        buffer_append(&self->items, item, sizeof *item);
    }
    return self->fault || self->items.failed;
}

static tnio_status count_copies(const tnio_symmetry *kind, const int64_t *labels, int64_t stride,
                                int64_t *out, tnio_error **err) {
    SCOPED_BUFFER(rows);
    TRY(sector_fuse(kind, labels, labels + stride, &rows, &(int64_t){INT64_MAX}, err));
    *out = multiplicity_of(&rows, labels + 2 * stride, kind->width);
    return TNIO_OK;
}

/* Makes `faster` its Kronecker product with one more kind, whose members run slower. */
static tnio_status prepend_kind(const collected *slower, buffer *faster, int64_t members[3],
                                tnio_error **err) {
    SCOPED_BUFFER(product);
    int64_t size = 0;
    if (!checked_mul(BUFFER_COUNT(&slower->items, tnio_coefficient), faster->size, &size) ||
        size > slower->most_bytes) {
        return FAIL(err, TNIO_ERR_LIMIT, "no coefficients of a product: %s", TOO_MANY);
    }
    tnio_coefficient *next = buffer_extend(&product, size);
    TRY_MEMORY(next, err);
    for (int64_t i = 0; i < BUFFER_COUNT(&slower->items, tnio_coefficient); i++) {
        const tnio_coefficient *x = (const tnio_coefficient *)slower->items.data + i;
        for (int64_t k = 0; k < BUFFER_COUNT(faster, tnio_coefficient); k++) {
            const tnio_coefficient *y = (const tnio_coefficient *)faster->data + k;
            *next++ = (tnio_coefficient){x->a * members[0] + y->a, x->b * members[1] + y->b,
                                         x->c * members[2] + y->c,
                                         x->real * y->real - x->imaginary * y->imaginary,
                                         x->real * y->imaginary + x->imaginary * y->real};
        }
    }
    for (int i = 0; i < 3; i++) {
        members[i] *= slower->members[i];
    }
    buffer_clear(faster);
    *faster = product;
    product = (buffer){0};
    return TNIO_OK;
}

static tnio_status ask_plugin(const tnio_coupler *self, const coupled_kind *part,
                              const int64_t *labels, int64_t copy, collected *out,
                              tnio_error **err) {
    int64_t width = self->symmetry->width;
    const int64_t *a = labels + part->at;
    out->most_bytes = most_bytes(self);
    out->may_be_complex = part->data->flags & TNIO_COUPLING_COMPLEX;
    for (int i = 0; i < 3; i++) {
        TRY(count_members(part->kind, a + i * width, &out->members[i], err));
    }
    const char *reason = part->data->coefficients(part->kind->params, a, a + width, a + 2 * width,
                                                  copy, collect, out);
    TRY_MEMORY(!out->items.failed, err);
    if (out->fault) {
        return fail_data(part, labels, 3, width,
                         out->fault == TOO_MANY ? TNIO_ERR_LIMIT : TNIO_ERR_PLUGIN, out->fault,
                         err);
    }
    if (reason) {
        return fail_data(part, labels, 3, width, TNIO_ERR_UNSUPPORTED, reason, err);
    }
    return out->items.size
               ? TNIO_OK
               : fail_data(part, labels, 3, width, TNIO_ERR_PLUGIN, "the plugin gives none", err);
}

static int compare_coefficients(const void *first, const void *second) {
    const tnio_coefficient *x = first;
    const tnio_coefficient *y = second;
    return compare_integers((int64_t[]){x->a, x->b, x->c}, (int64_t[]){y->a, y->b, y->c}, 3);
}

static tnio_status find_coefficients(const tnio_coupler *self, result *out, tnio_error **err) {
    const int64_t *labels = out->key.data;
    int64_t width = self->symmetry->width;
    int64_t copy = labels[3 * width];
    int64_t members[3] = {0};
    for (int i = 0; i < 3; i++) {
        TRY(count_members(self->symmetry, labels + i * width, &members[i], err));
        members[i] = 1;
    }
    int64_t copies = 0;
    TRY(count_copies(self->symmetry, labels, width, &copies, err));
    REQUIRE(in_range(copy, copies), err,
            "the fusion has %" PRId64 " copies of that sector, so no copy %" PRId64, copies, copy);
    TRY_MEMORY(buffer_append(&out->items, &(tnio_coefficient){.real = 1}, sizeof(tnio_coefficient)),
               err);
    for (int64_t i = self->symmetry->num_kinds - 1; i >= 0; i--) {
        const coupled_kind *part = &self->kinds[i];
        if (!part->kind->is_abelian) {
            __attribute__((cleanup(collected_clear))) collected own = {0};
            TRY(count_copies(part->kind, labels + part->at, width, &copies, err));
            copies = max_i64(copies, 1);
            TRY(ask_plugin(self, part, labels, copy % copies, &own, err));
            TRY(prepend_kind(&own, &out->items, members, err));
            copy /= copies;
        }
    }
    out->count = BUFFER_COUNT(&out->items, tnio_coefficient);
    qsort(out->items.data, (size_t)out->count, sizeof(tnio_coefficient), compare_coefficients);
    return TNIO_OK;
}

static const result *recall(tnio_coupler *self, const result *wanted) {
    SCOPED_LOCK(&self->lock);
    result *const *node = tfind(wanted, &self->results, compare_results);
    return node ? *node : NULL;
}

/* Takes `*fresh` over, unless another thread was faster. */
static const result *remember(tnio_coupler *self, result **fresh) {
    SCOPED_LOCK(&self->lock);
    result *const *node = tsearch(*fresh, &self->results, compare_results);
    if (node && *node == *fresh) {
        *fresh = NULL;
    }
    return node ? *node : NULL;
}

/* The key is `count` labels, and `copy` if there are several. */
static tnio_status look_up(tnio_coupler *self, int count, const int64_t *const *labels,
                           int64_t copy, const result **out, tnio_error **err) {
    __attribute__((cleanup(scoped_result))) result *fresh = NULL;
    TRY_ALLOCATE(fresh, 1, err);
    for (int i = 0; i < count; i++) {
        TRY(check_array("a label", labels[i], self->symmetry->width, err));
        buffer_append(&fresh->key, labels[i], self->symmetry->width * (int64_t)sizeof copy);
    }
    TRY_MEMORY(buffer_append(&fresh->key, &copy, count > 1 ? sizeof copy : 0), err);
    *out = recall(self, fresh);
    if (!*out) {
        TRY((count > 1 ? find_coefficients : find_weights)(self, fresh, err));
        *out = remember(self, &fresh);
    }
    TRY_MEMORY(*out, err);
    return TNIO_OK;
}

tnio_status tnio_coupler_weights(tnio_coupler *self, const int64_t *label, int64_t *count,
                                 const int64_t **out, tnio_error **err) {
    ENTER_OUT(err, out, self, count);
    const result *found = NULL;
    TRY(look_up(self, 1, &label, 0, &found, err));
    *count = found->count;
    *out = found->items.data;
    return TNIO_OK;
}

tnio_status tnio_coupler_coefficients(tnio_coupler *self, const int64_t *a, const int64_t *b,
                                      const int64_t *c, int64_t copy, int64_t *count,
                                      const tnio_coefficient **out, tnio_error **err) {
    ENTER_OUT(err, out, self, count);
    const result *found = NULL;
    TRY(look_up(self, 3, (const int64_t *[]){a, b, c}, copy, &found, err));
    *count = found->count;
    *out = found->items.data;
    return TNIO_OK;
}
