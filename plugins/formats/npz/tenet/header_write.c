/* From a tensor to the JSON of its tenet header.
 *
 * Calls on values do nothing once `*err` is set, so only the last of each run is checked. */
#include "plugins/formats/npz/tenet/tenet.h"

/* tenet refuses a gauge other than its own, and assumes its own where a header names none. */
static tnio_status add_gauge(tnio_job *job, const tenet_provider *provider, const char *gauge,
                             tnio_value *gauges, tnio_error **err) {
    if (!*gauge) {
        return job_note(job, err, "no %s gauge was recorded, so tenet will assume its own",
                        provider->kind);
    }
    const char *const *known = NULL;
    TRY(tenet_known_gauges(tnio_job_context(job), provider, &known, err));
    if (!tenet_is_gauge(known, gauge)) {
        return FAIL(err, TNIO_ERR_GAUGE,
                    "its %s numbers are in the gauge \"%s\", which tenet refuses: it uses \"%s\"",
                    provider->kind, gauge, *known ? *known : "");
    }
    return put_text(gauges, provider->kind, gauge, err);
}

/* The one gauge of this provider's factors, or NULL if there are none. */
static tnio_status find_gauge(const tnio_symmetry *symmetry, const tenet_provider *provider,
                              const char **out, tnio_error **err) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        if (tenet_provider_of(kind) != provider) {
            continue;
        }
        const char *gauge = tnio_symmetry_property(kind, TNIO_PROPERTY_GAUGE);
        gauge = gauge ? gauge : "";
        if (*out && strcmp(*out, gauge) != 0) {
            return FAIL(err, TNIO_ERR_GAUGE,
                        "two %s factors have the gauges \"%s\" and \"%s\", but tenet records one",
                        provider->kind, *out, gauge);
        }
        *out = gauge;
    }
    return TNIO_OK;
}

tnio_status tenet_describe_gauges(tnio_job *job, const tnio_symmetry *symmetry, tnio_value *out,
                                  tnio_error **err) {
    TRY(tnio_value_set_map(out, err));
    for (const tenet_provider *provider = tenet_providers; provider->kind; provider++) {
        const char *gauge = NULL;
        if (provider->has_gauge) {
            TRY(find_gauge(symmetry, provider, &gauge, err));
        }
        if (gauge) {
            TRY(add_gauge(job, provider, gauge, out, err));
        }
    }
    return TNIO_OK;
}

static tnio_status describe_provider(const tnio_symmetry *symmetry, tnio_value *out,
                                     tnio_error **err) {
    const tenet_provider *provider = tenet_provider_of(symmetry);
    TRY(put_text(out, "kind", provider ? provider->kind : TENET_PRODUCT, err));
    if (provider) {
        const char *name = tnio_symmetry_property(symmetry, TNIO_PROPERTY_DISPLAY_NAME);
        if (provider->has_n) {
            TRY(put_int(out, "n", tnio_symmetry_params(symmetry)[0], err));
        }
        return put_text(out, "name", name ? name : provider->kind, err);
    }
    tnio_value *factors = put_list(out, "factors", err);
    for (int64_t i = 0; i < tnio_symmetry_num_factors(symmetry); i++) {
        TRY(describe_provider(tnio_symmetry_factor(symmetry, i), tnio_value_push(factors, err),
                              err));
    }
    return TNIO_OK;
}

static tnio_status describe_label(const tnio_symmetry *symmetry, const int64_t *label,
                                  tnio_value *out, tnio_error **err) {
    const tenet_provider *provider = tenet_provider_of(symmetry);
    if (provider) {
        return tnio_value_set_ints(provider->has_n ? tnio_value_push(out, err) : out,
                                   tnio_symmetry_width(symmetry), label, err);
    }
    for (int64_t i = 0; i < tnio_symmetry_num_factors(symmetry); i++) {
        const tnio_symmetry *factor = tnio_symmetry_factor(symmetry, i);
        TRY(describe_label(factor, label, tnio_value_push(out, err), err));
        label += tnio_symmetry_width(factor);
    }
    return TNIO_OK;
}

static tnio_status describe_leg(const tnio_leg *leg, tnio_value *out, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    put_text(out, "side", tnio_leg_direction(leg) == TNIO_IN ? "in" : "out", err);
    put_bool(out, "dual", tnio_leg_is_dual(leg), err);
    put_copy(out, "name", tnio_leg_name(leg), err);
    tnio_value *space = tnio_value_put(out, "space", err);
    TRY(describe_provider(symmetry, tnio_value_put(space, "provider", err), err));
    tnio_value *sectors = put_list(space, "sectors", err);
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        tnio_value *pair = tnio_value_push(sectors, err);
        TRY(describe_label(symmetry, tnio_leg_labels(leg) + i * tnio_symmetry_width(symmetry),
                           tnio_value_push(pair, err), err));
        TRY(tnio_value_set_int(tnio_value_push(pair, err), tnio_leg_dims(leg)[i], err));
    }
    return tnio_error_status(*err);
}

tnio_status tenet_print_header(const tnio_tensor *tensor, const tnio_value *gauges, char **out,
                               tnio_error **err) {
    SCOPED(value, header);
    tnio_value_new(&header, err);
    put_int(header, "format", TENET_VERSION, err);
    tnio_value *legs = put_list(header, "legs", err);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        TRY(describe_leg(tnio_tensor_leg(tensor, axis), tnio_value_push(legs, err), err));
    }
    put_copy(header, "gauges", gauges, err);
    put_int(header, "num_blocks", tnio_tensor_num_blocks(tensor), err);
    return tnio_value_print(header, TNIO_JSON_ASCII, out, err);
}
