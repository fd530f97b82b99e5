/* Finds the coupling data that serves each kind in its gauge. */
#include "core/model/coupler.h"

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static bool serves_gauge(const tnio_coupling *data, const tnio_symmetry *kind) {
    const char *gauge = or_empty(kind->properties[TNIO_PROPERTY_GAUGE]);
    if (!data->gauges) {
        return !kind->vtable->gauges && same_text(gauge, or_empty(kind->default_gauge));
    }
    return *gauge && is_one_of(gauge, data->gauges);
}

static tnio_status fail_gauge(const tnio_symmetry *kind, const tnio_coupling *nearest,
                              tnio_error **err) {
    const char *gauge = kind->properties[TNIO_PROPERTY_GAUGE];
    if (kind->default_gauge && !*or_empty(gauge)) {
        return FAIL(err, TNIO_ERR_GAUGE,
                    "no gauge was recorded for its %s numbers, so what they stand for is unknown. "
                    "If the present coefficients are theirs, open their file with the option "
                    "gauge.%s set to \"%s\"",
                    kind->name, kind->name, kind->default_gauge);
    }
    if (!gauge || !*gauge) {
        return FAIL(err, TNIO_ERR_GAUGE,
                    "no gauge was recorded for its %s numbers, so what they stand for is unknown. "
                    "To record one, load and save them once with the library that computed them",
                    kind->name);
    }
    if (!nearest->gauges && kind->default_gauge) {
        return FAIL(err, TNIO_ERR_GAUGE,
                    "its %s numbers are in the gauge \"%s\", but the coefficients of %s now have "
                    "the gauge \"%s\". Only the version of it that made them can expand them",
                    kind->name, gauge, kind->id, kind->default_gauge);
    }
    return FAIL(err, TNIO_ERR_GAUGE,
                "its %s numbers are in the gauge \"%s\", for which no plugin has coupling data "
                "(%s serves \"%s\")",
                kind->name, gauge, nearest->id, nearest->gauges ? nearest->gauges[0] : "");
}

static tnio_status find_data(const tnio_symmetry *kind, const tnio_coupling **out,
                             tnio_error **err) {
    const tnio_coupling *nearest = NULL;
    for (int64_t i = 0;; i++) {
        const tnio_coupling *data = NULL;
        TRY(registry_find_coupling(kind->ctx, kind->vtable, i, &data, err));
        if (!data) {
            break;
        }
        nearest = data;
        if (serves_gauge(data, kind)) {
            *out = data;
            return data->coefficients || kind->is_abelian
                       ? TNIO_OK
                       : FAIL(err, TNIO_ERR_PLUGIN, "\"%s\" is broken: it lacks \"coefficients\"",
                              data->id);
        }
    }
    return nearest
               ? fail_gauge(kind, nearest, err)
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "no plugin has coupling data for %s", kind->name);
}

static tnio_status new_charge(tnio_context *ctx, const tnio_charge *charge, tnio_symmetry **out,
                              tnio_error **err) {
    if (!HAS_MEMBER(charge, tnio_charge, scale) || !charge->kind || charge->scale < 0) {
        return FAIL(err, TNIO_ERR_PLUGIN,
                    "it lacks its struct_size or kind, or has a negative scale");
    }
    TRY(tnio_symmetry_parse(ctx, charge->kind, out, err));
    if (!(*out)->id || (*out)->width != 1 || !(*out)->is_abelian || (*out)->is_fermionic) {
        return FAIL(err, TNIO_ERR_PLUGIN,
                    "%s is not one Abelian bosonic kind with labels of one integer", charge->kind);
    }
    SCOPED_BUFFER(name);
    if (charge->name && charge->scale > 1) {
        TRY_MEMORY(buffer_printf(&name, "%" PRId64 "*%s", charge->scale, charge->name), err);
    }
    tnio_symmetry_set_property(*out, TNIO_PROPERTY_CHARGE_NAME,
                               name.size ? name.data : charge->name, err);
    return tnio_symmetry_set_counts_fermions(*out, charge->counts_fermions, err);
}

/* `charges` has room for the widest label, and `*count` of them are filled. */
static tnio_status add_charges(coupled_kind *part, tnio_symmetry **charges, int64_t *count,
                               tnio_error **err) {
    const tnio_symmetry *kind = part->kind;
    for (const tnio_charge *charge = NULL;
         part->data->charge && (charge = part->data->charge(kind->params, part->weight_width));
         part->weight_width++) {
        if (*count >= TNIO_MAX_LABEL_WIDTH) {
            return FAIL(err, TNIO_ERR_LIMIT, "the subgroup has over %d charges",
                        TNIO_MAX_LABEL_WIDTH);
        }
        TRY_AT(new_charge(kind->ctx, charge, &charges[(*count)++], err), err,
               "charge %" PRId64 " of \"%s\"", part->weight_width, part->data->id);
    }
    return TNIO_OK;
}

tnio_status coupler_bind(tnio_coupler *self, tnio_error **err) {
    const tnio_symmetry *symmetry = self->symmetry;
    SCOPED_SYMMETRIES(charges);
    int64_t count = 0;
    TRY_MEMORY(symmetry_list_allocate(&charges, TNIO_MAX_LABEL_WIDTH + symmetry->num_kinds), err);
    TRY_ALLOCATE(self->kinds, symmetry->num_kinds, err);
    for (int64_t i = 0, at = 0, weight_at = 0; i < symmetry->num_kinds; i++) {
        tnio_symmetry *kind = symmetry->kinds[i];
        coupled_kind *part = &self->kinds[i];
        *part = (coupled_kind){.kind = kind, .at = at, .weight_at = weight_at};
        if (kind->is_abelian && !kind->is_fermionic) {
            charges.items[count++] = tnio_symmetry_retain(kind);
            part->weight_width = kind->width;
        } else {
            TRY(find_data(kind, &part->data, err));
            TRY(add_charges(part, charges.items, &count, err));
            self->is_complex |= (part->data->flags & TNIO_COUPLING_COMPLEX) != 0;
        }
        at += kind->width;
        weight_at += part->weight_width;
    }
    return symmetry_combine(symmetry->ctx, count, charges.items, &self->subgroup, err);
}
