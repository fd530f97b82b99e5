#include "core/model/symmetry.h"

tnio_symmetry *tnio_symmetry_retain(tnio_symmetry *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_symmetry_free(tnio_symmetry *self) {
    if (!self || !drop_reference(&self->references)) {
        return;
    }
    for (int64_t i = 0; i < self->num_factors; i++) {
        tnio_symmetry_free(self->factors[i]);
    }
    for (int i = 0; i < NUM_PROPERTIES; i++) {
        free(self->properties[i]);
    }
    tnio_context_free(self->ctx);
    free(self->factors);
    free(self->kinds);
    free(self->name);
    free(self->id);
    free(self->params ? self->params - 1 : NULL);
    free(self->missing_plugin);
    free(self);
}

static tnio_status new_symmetry(tnio_context *ctx, int64_t num_kinds, const char *name,
                                tnio_symmetry **out, tnio_error **err) {
    *out = allocate_array(1, sizeof **out);
    if (*out) {
        **out = (tnio_symmetry){.references = 1,
                                .ctx = tnio_context_retain(ctx),
                                .name = name ? strdup(name) : NULL,
                                .is_abelian = true,
                                .kinds = allocate_array(num_kinds, sizeof(tnio_symmetry *))};
    }
    return *out && (*out)->name && (*out)->kinds ? TNIO_OK : FAIL_MEMORY(err);
}

static tnio_status new_kind(tnio_context *ctx, const stored_kind *facts,
                            const tnio_sector_kind *vtable, tnio_symmetry **out, tnio_error **err) {
    SCOPED(symmetry, self);
    TRY(new_symmetry(ctx, 1, facts->name, &self, err));
    self->kinds[self->num_kinds++] = self;
    self->vtable = vtable;
    self->width = facts->width;
    self->is_abelian = facts->is_abelian;
    self->is_fermionic = facts->is_fermionic;
    self->num_params = facts->num_params;
    int64_t *state = allocate_array(1 + facts->num_params, sizeof *state);
    self->params = state ? state + 1 : NULL;
    self->id = strdup(facts->id);
    TRY_MEMORY(state && self->id, err);
    *state = vtable ? (intptr_t)vtable->state : 0;
    copy_integers(self->params, facts->params, facts->num_params);
    const char *reason =
        vtable && vtable->configure ? vtable->configure(self->params, &self->width) : NULL;
    if (!reason && vtable && vtable->default_gauge) {
        reason = vtable->default_gauge(self->params, &self->default_gauge);
    }
    if (reason) {
        return FAIL(err, status_of_reason(reason, TNIO_ERR_ARGUMENT), "there is no symmetry %s: %s",
                    facts->name, reason);
    }
    if (self->width < 1 || self->width > TNIO_MAX_LABEL_WIDTH) {
        return FAIL(err, TNIO_ERR_LIMIT, "the labels of %s have %" PRId64 " integers, not 1 to %d",
                    facts->id, self->width, TNIO_MAX_LABEL_WIDTH);
    }
    TRY(tnio_symmetry_set_property(self, TNIO_PROPERTY_GAUGE, NULL, err));
    *out = TAKE(self);
    return TNIO_OK;
}

static tnio_status configure_kind(tnio_context *ctx, const tnio_sector_kind *vtable,
                                  int64_t num_params, const int64_t *params, tnio_symmetry **out,
                                  tnio_error **err) {
    REQUIRE(num_params == vtable->num_params, err, "%s takes %" PRId64 " parameters, not %" PRId64,
            vtable->id, vtable->num_params, num_params);
    SCOPED_BUFFER(name);
    buffer_append_text(&name, vtable->alias ? vtable->alias : vtable->id);
    bool bracketed = num_params > 1 || (num_params == 1 && (!vtable->alias || params[0] < 0));
    for (int64_t i = 0; i < num_params; i++) {
        buffer_printf(&name, "%s%" PRId64, i ? "," : bracketed ? "(" : "", params[i]);
    }
    TRY_MEMORY(buffer_append_text(&name, bracketed ? ")" : ""), err);
    stored_kind facts = {
        vtable->id, name.data, num_params, params, 1, vtable->add != NULL, vtable->parity != NULL};
    return new_kind(ctx, &facts, vtable, out, err);
}

tnio_status tnio_symmetry_new(tnio_context *ctx, const char *id, int64_t num_params,
                              const int64_t *params, tnio_symmetry **out, tnio_error **err) {
    ENTER_OUT(err, out, ctx);
    TRY(check_array("params", params, num_params, err));
    REQUIRE(id || num_params == 0, err, "the trivial symmetry takes no parameters");
    if (id) {
        const void *vtable = NULL;
        TRY(tnio_context_find(ctx, TNIO_SECTOR_INTERFACE, id, &vtable, err));
        return configure_kind(ctx, vtable, num_params, params, out, err);
    }
    SCOPED(symmetry, self);
    TRY(new_symmetry(ctx, 0, "trivial", &self, err));
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status symmetry_restore(tnio_context *ctx, const stored_kind *stored, tnio_symmetry **out,
                             tnio_error **err) {
    const void *vtable = NULL;
    SCOPED(error, absence);
    SCOPED(symmetry, self);
    if (registry_find_id(ctx, TNIO_SECTOR_INTERFACE, stored->id, &vtable, &absence) == TNIO_OK) {
        TRY(configure_kind(ctx, vtable, stored->num_params, stored->params, &self, err));
    } else if (tnio_error_status(absence) == TNIO_ERR_PLUGIN) {
        TRY(new_kind(ctx, stored, NULL, &self, err));
        self->missing_plugin = strdup(tnio_error_message(absence));
    }
    TRY_MEMORY(self && (self->vtable || self->missing_plugin), err);
    if (self->width != stored->width || self->is_abelian != stored->is_abelian ||
        self->is_fermionic != stored->is_fermionic) {
        return FAIL(err, TNIO_ERR_PLUGIN,
                    "the plugin of %s is not the one that wrote this: its label width, or whether "
                    "it is Abelian or fermionic, differs",
                    stored->id);
    }
    *out = TAKE(self);
    return TNIO_OK;
}

static void add_factor(tnio_symmetry *self, tnio_symmetry *factor) {
    self->factors[self->num_factors++] = tnio_symmetry_retain(factor);
    self->width += factor->width;
    self->depth = max_i64(self->depth, factor->depth + 1);
    self->is_abelian &= factor->is_abelian;
    self->is_fermionic |= factor->is_fermionic;
    for (int64_t i = 0; i < factor->num_kinds; i++) {
        self->kinds[self->num_kinds++] = factor->kinds[i];
    }
}

tnio_status tnio_symmetry_new_product(int64_t num_factors, tnio_symmetry *const *factors,
                                      tnio_symmetry **out, tnio_error **err) {
    ENTER_OUT(err, out, factors);
    REQUIRE(num_factors >= 2, err, "a product needs at least two factors");
    SCOPED_BUFFER(name);
    int64_t width = 0;
    for (int64_t i = 0; i < num_factors; i++) {
        REQUIRE(factors[i], err, "a factor is NULL");
        width += factors[i]->width;
        if (width > TNIO_MAX_LABEL_WIDTH ||
            factors[i]->depth >= factors[0]->ctx->limits.max_nesting) {
            return FAIL(
                err, TNIO_ERR_LIMIT,
                "a product is nested deeper than max_nesting, or its labels have over %d integers",
                TNIO_MAX_LABEL_WIDTH);
        }
        buffer_printf(&name, factors[i]->num_factors ? "%s(%s)" : "%s%s", i ? " x " : "",
                      factors[i]->name);
    }
    SCOPED(symmetry, self);
    TRY(new_symmetry(factors[0]->ctx, width, name.failed ? NULL : name.data, &self, err));
    self->factors = allocate_array(num_factors, sizeof(tnio_symmetry *));
    TRY_MEMORY(self->factors, err);
    for (int64_t i = 0; i < num_factors; i++) {
        add_factor(self, factors[i]);
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status symmetry_combine(tnio_context *ctx, int64_t count, tnio_symmetry *const *factors,
                             tnio_symmetry **out, tnio_error **err) {
    if (count == 1) {
        *out = tnio_symmetry_retain(factors[0]);
        return TNIO_OK;
    }
    return count ? tnio_symmetry_new_product(count, factors, out, err)
                 : tnio_symmetry_new(ctx, NULL, 0, NULL, out, err);
}

tnio_status symmetry_copy_kind(const tnio_symmetry *kind, tnio_symmetry **out, tnio_error **err) {
    TRY(tnio_symmetry_new(kind->ctx, kind->id, kind->num_params, kind->params, out, err));
    for (int32_t property = 0; property < NUM_PROPERTIES; property++) {
        TRY(tnio_symmetry_set_property(*out, property, kind->properties[property], err));
    }
    return TNIO_OK;
}

static void fix_properties(tnio_symmetry *self) {
    if (!atomic_exchange(&self->in_use, true)) {
        for (int64_t i = 0; i < self->num_factors; i++) {
            fix_properties(self->factors[i]);
        }
    }
}

tnio_symmetry *symmetry_use(tnio_symmetry *self) {
    fix_properties(self);
    return tnio_symmetry_retain(self);
}

static tnio_status check_changeable(const tnio_symmetry *self, tnio_error **err) {
    REQUIRE(!self->num_factors, err, "a product has no properties; set them on its kinds");
    return self->in_use
               ? FAIL(err, TNIO_ERR_ARGUMENT, "set a symmetry's properties before using it")
               : TNIO_OK;
}

tnio_status tnio_symmetry_set_property(tnio_symmetry *self, int32_t property, const char *text,
                                       tnio_error **err) {
    ENTER(err, self);
    TRY(check_constant("property", property, NUM_PROPERTIES - 1, err));
    text = !text && property == TNIO_PROPERTY_GAUGE ? self->default_gauge : text;
    REQUIRE(!text || utf8_is_valid(text), err, "a symmetry's property must be UTF-8");
    TRY(check_changeable(self, err));
    char *copy = text ? strdup(text) : NULL;
    TRY_MEMORY(!text || copy, err);
    free(self->properties[property]);
    self->properties[property] = copy;
    return TNIO_OK;
}

tnio_status tnio_symmetry_set_counts_fermions(tnio_symmetry *self, int32_t value,
                                              tnio_error **err) {
    ENTER(err, self);
    TRY(check_changeable(self, err));
    self->counts_fermions = value != 0;
    return TNIO_OK;
}

const char *symmetry_missing_plugin(const tnio_symmetry *self) {
    for (int64_t i = 0; i < self->num_kinds; i++) {
        if (self->kinds[i]->missing_plugin) {
            return self->kinds[i]->missing_plugin;
        }
    }
    return NULL;
}

tnio_status symmetry_check_plugins(const tnio_symmetry *self, tnio_error **err) {
    const char *missing = symmetry_missing_plugin(self);
    return missing ? FAIL(err, TNIO_ERR_PLUGIN, "%s", missing) : TNIO_OK;
}

static bool same_kind(const tnio_symmetry *a, const tnio_symmetry *b) {
    return same_text(a->id, b->id) && a->width == b->width && a->num_params == b->num_params &&
           compare_integers(a->params, b->params, a->num_params) == 0;
}

bool symmetry_same_kinds(const tnio_symmetry *a, const tnio_symmetry *b) {
    bool same = a->num_kinds == b->num_kinds;
    for (int64_t i = 0; same && i < a->num_kinds; i++) {
        same = same_kind(a->kinds[i], b->kinds[i]);
    }
    return same;
}

int32_t tnio_symmetry_equal(const tnio_symmetry *a, const tnio_symmetry *b) {
    if (!a || !b || a == b) {
        return a == b;
    }
    bool equal = same_kind(a, b) && a->counts_fermions == b->counts_fermions &&
                 a->num_factors == b->num_factors;
    for (int i = 0; equal && i < NUM_PROPERTIES; i++) {
        equal = same_text(a->properties[i], b->properties[i]);
    }
    for (int64_t i = 0; equal && i < a->num_factors; i++) {
        equal = tnio_symmetry_equal(a->factors[i], b->factors[i]);
    }
    return equal;
}

const char *tnio_symmetry_property(const tnio_symmetry *self, int32_t property) {
    return self && in_range(property, NUM_PROPERTIES) ? self->properties[property] : NULL;
}

tnio_symmetry *tnio_symmetry_factor(const tnio_symmetry *self, int64_t index) {
    return self && in_range(index, self->num_factors) ? self->factors[index] : NULL;
}

tnio_symmetry *tnio_symmetry_kind(const tnio_symmetry *self, int64_t index) {
    return self && in_range(index, self->num_kinds) ? self->kinds[index] : NULL;
}

tnio_context *tnio_symmetry_context(const tnio_symmetry *self) {
    return self ? self->ctx : NULL;
}

int32_t tnio_symmetry_counts_fermions(const tnio_symmetry *self) {
    return self ? self->counts_fermions : 0;
}

const char *tnio_symmetry_name(const tnio_symmetry *self) {
    return self ? self->name : NULL;
}

const char *tnio_symmetry_id(const tnio_symmetry *self) {
    return self ? self->id : NULL;
}

int64_t tnio_symmetry_num_params(const tnio_symmetry *self) {
    return self ? self->num_params : 0;
}

const int64_t *tnio_symmetry_params(const tnio_symmetry *self) {
    return self ? self->params : NULL;
}

int64_t tnio_symmetry_num_factors(const tnio_symmetry *self) {
    return self ? self->num_factors : 0;
}

int64_t tnio_symmetry_num_kinds(const tnio_symmetry *self) {
    return self ? self->num_kinds : 0;
}

int64_t tnio_symmetry_width(const tnio_symmetry *self) {
    return self ? self->width : 0;
}

int32_t tnio_symmetry_is_abelian(const tnio_symmetry *self) {
    return self ? self->is_abelian : 0;
}

int32_t tnio_symmetry_is_fermionic(const tnio_symmetry *self) {
    return self ? self->is_fermionic : 0;
}
