/* The options that reorder, drop, rename, rescale and shift charges. */
#include "core/convert/lists.h"
#include "core/convert/steps.h"

/* A new charge is (scale * old + shift) / divisor. */
typedef struct charge_rule {
    const tnio_symmetry *kind;
    int64_t offset; /* in the old labels */
    int64_t scale, shift, divisor;
    const char *name; /* may be NULL */
} charge_rule;

typedef struct charge_map {
    text_list names;
    charge_rule *rules;
    int64_t count;
    bool drops, relabels;
    tnio_symmetry *symmetry;
} charge_map;

static void map_clear(charge_map *self) {
    text_list_clear(&self->names);
    free(self->rules);
    tnio_symmetry_free(self->symmetry);
}

static bool keeps_values(const charge_rule *rule) {
    return rule->scale == rule->divisor && rule->shift == 0;
}

static tnio_status fail_no_charge(const tnio_symmetry *symmetry, const char *text,
                                  tnio_error **err) {
    SCOPED_BUFFER(known);
    for (int64_t i = 0; i < symmetry->num_kinds; i++) {
        const char *name = symmetry->kinds[i]->properties[TNIO_PROPERTY_CHARGE_NAME];
        buffer_printf(&known, "%s%" PRId64 " (%s%s%s)", i ? ", " : "", i, symmetry->kinds[i]->name,
                      name ? ", " : "", name ? name : "");
    }
    return FAIL(err, TNIO_ERR_OPTION, "\"%s\" does not name one charge; it has %s", text,
                known.size ? buffer_text(&known) : "none");
}

static tnio_status find_charge(const tnio_symmetry *symmetry, const char *text, int64_t *index,
                               tnio_error **err) {
    for (int exact = 1; exact >= 0; exact--) {
        int64_t matches = 0;
        for (int64_t i = 0; i < symmetry->num_kinds; i++) {
            const char *name = symmetry->kinds[i]->properties[TNIO_PROPERTY_CHARGE_NAME];
            if (name && (exact ? strcmp(name, text) == 0 : equal_ignoring_case(name, text))) {
                *index = i;
                matches++;
            }
        }
        if (matches == 1) {
            return TNIO_OK;
        }
    }
    return parse_integer(text, index) && in_range(*index, symmetry->num_kinds)
               ? TNIO_OK
               : fail_no_charge(symmetry, text, err);
}

static tnio_status select_charges(charge_map *self, const tnio_symmetry *symmetry,
                                  const char *option, tnio_error **err) {
    SCOPED_TEXT_LIST(chosen);
    if (option && !equal_ignoring_case(option, "none")) {
        TRY(text_list_split(&chosen, option, ',', err));
    }
    int64_t count = option ? chosen.count : symmetry->num_kinds;
    TRY_ALLOCATE(self->rules, count, err);
    for (; self->count < count; self->count++) {
        int64_t index = self->count;
        if (option) {
            TRY(find_charge(symmetry, chosen.items[self->count], &index, err));
        }
        charge_rule rule = {.kind = symmetry->kinds[index], .scale = 1, .divisor = 1};
        rule.name = rule.kind->properties[TNIO_PROPERTY_CHARGE_NAME];
        for (int64_t i = 0; i < index; i++) {
            rule.offset += symmetry->kinds[i]->width;
        }
        for (int64_t i = 0; i < self->count; i++) {
            if (self->rules[i].offset == rule.offset) {
                return FAIL(err, TNIO_ERR_OPTION, "charge %" PRId64 " is listed twice", index);
            }
        }
        self->rules[self->count] = rule;
        self->relabels |= index != self->count;
    }
    self->drops = count < symmetry->num_kinds;
    self->relabels |= self->drops;
    return TNIO_OK;
}

static tnio_status split_per_charge(const charge_map *self, const char *option, text_list *out,
                                    tnio_error **err) {
    if (option) {
        TRY(text_list_split(out, option, ',', err));
    }
    return !option || out->count == self->count
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OPTION,
                      "it needs one entry for each of the %" PRId64 " charges, not %" PRId64,
                      self->count, out->count);
}

/* Reads "2" or "-1/2". The bound keeps the product of two such numbers inside 64 bits. */
static tnio_status parse_fraction(const char *text, int64_t fraction[2], tnio_error **err) {
    SCOPED_TEXT_LIST(parts);
    TRY(text_list_split(&parts, text, '/', err));
    fraction[1] = 1;
    bool valid = parts.count <= 2;
    for (int64_t i = 0; valid && i < parts.count; i++) {
        valid = parse_integer(parts.items[i], &fraction[i]) && fraction[i] <= INT32_MAX &&
                fraction[i] >= (i ? 1 : -INT32_MAX);
    }
    return valid ? TNIO_OK
                 : FAIL(err, TNIO_ERR_OPTION,
                        "\"%s\" is not an integer or a fraction such as -1/2, below 2^31", text);
}

static int64_t common_factor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static tnio_status set_formula(charge_rule *rule, const char *scale_text, const char *shift_text,
                               tnio_error **err) {
    int64_t scale[2] = {0};
    int64_t shift[2] = {0};
    TRY_AT(parse_fraction(scale_text, scale, err), err, "charge_scales");
    TRY_AT(parse_fraction(shift_text, shift, err), err, "charge_shifts");
    if (scale[0] == 0) {
        return FAIL(err, TNIO_ERR_OPTION,
                    "charge_scales: a scale is 0; drop a charge with the option \"charges\"");
    }
    rule->scale = scale[0] * shift[1];
    rule->shift = shift[0] * scale[1];
    rule->divisor = scale[1] * shift[1];
    int64_t factor = common_factor(common_factor(rule->divisor, rule->scale), rule->shift);
    rule->scale /= factor;
    rule->shift /= factor;
    rule->divisor /= factor;
    if (keeps_values(rule)) {
        return TNIO_OK;
    }
    int64_t minus_one = 0;
    if (rule->kind->width != 1 ||
        tnio_sector_dual(rule->kind, &(int64_t){1}, &minus_one, NULL) != TNIO_OK) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the labels of %s cannot be scaled or shifted",
                    rule->kind->name);
    }
    return rule->divisor == 1 || minus_one == -1
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "the labels of %s wrap around, so take no fraction", rule->kind->name);
}

static tnio_status read_rules(charge_map *self, const tnio_job *job, const tnio_symmetry *symmetry,
                              tnio_error **err) {
    SCOPED_TEXT_LIST(scales);
    SCOPED_TEXT_LIST(shifts);
    TRY_AT(select_charges(self, symmetry, tnio_job_option(job, "charges"), err), err, "charges");
    TRY_AT(split_per_charge(self, tnio_job_option(job, "charge_names"), &self->names, err), err,
           "charge_names");
    TRY_AT(split_per_charge(self, tnio_job_option(job, "charge_scales"), &scales, err), err,
           "charge_scales");
    TRY_AT(split_per_charge(self, tnio_job_option(job, "charge_shifts"), &shifts, err), err,
           "charge_shifts");
    for (int64_t i = 0; i < self->count; i++) {
        charge_rule *rule = &self->rules[i];
        if (self->names.count) {
            rule->name = self->names.items[i][0] ? self->names.items[i] : NULL;
        }
        TRY(set_formula(rule, scales.count ? scales.items[i] : "1",
                        shifts.count ? shifts.items[i] : "0", err));
        self->relabels |= !keeps_values(rule);
    }
    return !self->relabels || has_plain_charges(symmetry)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "the charges of %s can only be renamed, as any other change could alter "
                      "coefficients or signs; the option symmetry restricts it first",
                      symmetry->name);
}

static tnio_status new_kind(const charge_rule *rule, tnio_symmetry **out, tnio_error **err) {
    const tnio_symmetry *old = rule->kind;
    TRY(symmetry_copy_kind(old, out, err));
    TRY(tnio_symmetry_set_property(*out, TNIO_PROPERTY_CHARGE_NAME, rule->name, err));
    bool keeps_parity = rule->divisor == 1 && rule->scale % 2 != 0 && rule->shift % 2 == 0;
    return tnio_symmetry_set_counts_fermions(*out, old->counts_fermions && keeps_parity, err);
}

/* Takes its kinds from `*next`. They nest as in `shape`, or are `count` flat ones if that is NULL.
 */
static tnio_status new_symmetry(const tnio_symmetry *shape, int64_t count, const charge_rule **next,
                                tnio_symmetry **out, tnio_error **err) {
    if (shape && shape->num_kinds == 0) {
        *out = tnio_symmetry_retain((tnio_symmetry *)shape);
        return TNIO_OK;
    }
    count = shape ? shape->num_factors : count;
    if (count < 2) {
        return new_kind((*next)++, out, err);
    }
    SCOPED_SYMMETRIES(factors);
    TRY_MEMORY(symmetry_list_allocate(&factors, count), err);
    for (int64_t i = 0; i < count; i++) {
        TRY(new_symmetry(shape ? shape->factors[i] : NULL, 1, next, &factors.items[i], err));
    }
    return tnio_symmetry_new_product(count, factors.items, out, err);
}

/* Adds `factor` times `label` to `*sum`, by the kind's own rule. */
static tnio_status add_multiple(const tnio_symmetry *kind, int64_t factor, int64_t label,
                                int64_t *sum, tnio_error **err) {
    if (factor < 0) {
        TRY(tnio_sector_dual(kind, &label, &label, err));
    }
    for (int64_t rest = factor < 0 ? -factor : factor; rest; rest /= 2) {
        if (rest % 2) {
            TRY(tnio_sector_add(kind, sum, &label, sum, err));
        }
        if (rest > 1) {
            TRY(tnio_sector_add(kind, &label, &label, &label, err));
        }
    }
    return TNIO_OK;
}

static tnio_status divide(const charge_rule *rule, int64_t old, int64_t *label, tnio_error **err) {
    if (*label % rule->divisor != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the charge %" PRId64 " would become %" PRId64 "/%" PRId64
                    ", which is not an integer",
                    old, *label, rule->divisor);
    }
    *label /= rule->divisor;
    return TNIO_OK;
}

/* Adding one constant to all labels of a bond keeps the state. This finds one that makes the new
 * labels integers. Both ends of the bond find the same. */
static tnio_status bond_shift(const charge_rule *rule, const tnio_leg *leg, int32_t role,
                              int64_t *shift, tnio_error **err) {
    int64_t sign = leg_is_negative(leg) == (role == TNIO_LEFT) ? -1 : 1;
    int64_t scaled = 0;
    if (rule->divisor > 1 && leg->num_sectors > 0) {
        TRY(add_multiple(rule->kind, sign * rule->scale, leg->labels[rule->offset], &scaled, err));
    }
    int64_t rest = scaled % rule->divisor;
    *shift = -sign * (rest < 0 ? rest + rule->divisor : rest);
    return TNIO_OK;
}

/* Fills the integer at `column` of every label and of the flux, which takes up the shifts. */
static tnio_status apply_formula(const charge_rule *rule, int64_t column, const int32_t *roles,
                                 tensor_edit *edit, tnio_error **err) {
    const pattern *old = edit->source->pattern;
    int64_t *flux = &edit->flux[column];
    sector_unit(rule->kind, flux);
    TRY(add_multiple(rule->kind, rule->scale, old->flux[rule->offset], flux, err));
    for (int64_t axis = 0; axis < old->rank; axis++) {
        const tnio_leg *leg = old->legs[axis];
        int64_t shift = rule->shift;
        if (roles && is_bond(roles[axis])) {
            TRY(bond_shift(rule, leg, roles[axis], &shift, err));
        }
        TRY(add_multiple(rule->kind, leg_is_negative(leg) ? -shift : shift, 1, flux, err));
        for (int64_t k = 0; k < leg->num_sectors; k++) {
            int64_t before = leg_label(leg, k)[rule->offset];
            int64_t *label = edit_label(edit, &edit->axes[axis], k) + column;
            sector_unit(rule->kind, label);
            TRY(add_multiple(rule->kind, rule->scale, before, label, err));
            TRY(add_multiple(rule->kind, shift, 1, label, err));
            TRY_AT(divide(rule, before, label, err), err, "leg %" PRId64, axis);
        }
    }
    TRY_AT(divide(rule, old->flux[rule->offset], flux, err), err, "its flux");
    return TNIO_OK;
}

static void copy_charge(const charge_rule *rule, int64_t column, tensor_edit *edit) {
    const pattern *old = edit->source->pattern;
    copy_integers(edit->flux + column, old->flux + rule->offset, rule->kind->width);
    for (int64_t axis = 0; axis < old->rank; axis++) {
        for (int64_t k = 0; k < edit->axes[axis].count; k++) {
            copy_integers(edit_label(edit, &edit->axes[axis], k) + column,
                          leg_label(old->legs[axis], k) + rule->offset, rule->kind->width);
        }
    }
}

/* Without `roles`, every leg is shifted. */
static tnio_status map_tensor(shaping *self, const charge_map *map, const int32_t *roles,
                              tnio_tensor **slot, tnio_error **err) {
    SCOPED_EDIT(edit);
    edit_begin(&edit, *slot, map->symmetry);
    edit.fill_blocks = map->drops && map->count == 0;
    for (int64_t axis = 0; axis < (*slot)->pattern->rank; axis++) {
        TRY(edit_keep_axis(&edit, axis, err));
        edit.axes[axis].merge = map->drops;
        edit.axes[axis].keeps_implied_basis = map->drops && roles && is_physical(roles[axis]);
    }
    for (int64_t i = 0, column = 0; i < map->count; column += map->rules[i++].kind->width) {
        if (keeps_values(&map->rules[i])) {
            copy_charge(&map->rules[i], column, &edit);
        } else {
            TRY(apply_formula(&map->rules[i], column, roles, &edit, err));
        }
    }
    return shaping_apply(self, &edit, slot, err);
}

static tnio_status map_chain(shaping *self, const charge_map *map, tnio_chain *chain,
                             tnio_error **err) {
    static const int32_t matrix_roles[] = {TNIO_LEFT, TNIO_RIGHT};
    bool had_attributes = false;
    for (int64_t i = 0; i < chain_length(chain); i++) {
        site *at = chain_site(chain, i);
        TRY_AT(map_tensor(self, map, at->roles, &at->tensor, err), err, "site %" PRId64, i);
        if (map->relabels) {
            TRY(clear_attributes(self, &at->tensor->attributes, &had_attributes, err));
        }
        if (tnio_tensor_rank(at->weights) == 2) {
            TRY_AT(map_tensor(self, map, matrix_roles, &at->weights, err), err,
                   "the weights of bond %" PRId64, i);
        }
    }
    tnio_symmetry_free(chain->symmetry);
    chain->symmetry = symmetry_use(map->symmetry);
    return had_attributes ? shaping_note(self, err,
                                         "the attributes of the sites are dropped, as they may "
                                         "describe the old charges")
                          : TNIO_OK;
}

bool changes_charges(const tnio_job *job) {
    return tnio_job_option(job, "charges") || tnio_job_option(job, "charge_names") ||
           tnio_job_option(job, "charge_scales") || tnio_job_option(job, "charge_shifts");
}

static tnio_status map_object(shaping *self, charge_map *map, const tnio_symmetry *shape,
                              object *changed, tnio_error **err) {
    const tnio_symmetry *old = object_symmetry(changed);
    const charge_rule *next = map->rules;
    if (old->num_kinds == 0) {
        return TNIO_OK;
    }
    if (map->count == 0) {
        TRY(tnio_symmetry_new(old->ctx, NULL, 0, NULL, &map->symmetry, err));
    } else {
        TRY(new_symmetry(shape, map->count, &next, &map->symmetry, err));
    }
    switch (changed->class) {
    case OBJECT_CHAIN:
        return map_chain(self, map, changed->chain, err);
    case OBJECT_NETWORK:
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the charges of a network can only be dropped all at once, by symmetry=none");
    case OBJECT_TENSOR:
        break;
    }
    return map_tensor(self, map, NULL, &changed->tensor, err);
}

tnio_status change_charges(shaping *self, object *changed, tnio_error **err) {
    const tnio_symmetry *old = object_symmetry(changed);
    __attribute__((cleanup(map_clear))) charge_map map = {0};
    TRY(read_rules(&map, self->job, old, err));
    return map_object(self, &map, tnio_job_option(self->job, "charges") ? NULL : old, changed, err);
}

tnio_status nest_charges(shaping *self, const tnio_symmetry *shape, object *changed,
                         tnio_error **err) {
    __attribute__((cleanup(map_clear))) charge_map map = {0};
    TRY(select_charges(&map, object_symmetry(changed), shape->num_kinds ? NULL : "none", err));
    return map_object(self, &map, shape, changed, err);
}
