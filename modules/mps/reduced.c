#include "modules/mps/reduced.h"

#include "modules/mps/match.h"

static const char *gauge_of(const tnio_symmetry *kind) {
    const char *gauge = tnio_symmetry_property(kind, TNIO_PROPERTY_GAUGE);
    return gauge ? gauge : "";
}

static tnio_status compare_gauges(const tnio_symmetry *a, const tnio_symmetry *b, bool *lack_gauge,
                                  tnio_error **err) {
    const tnio_sector_kind *kind = NULL;
    TRY(tnio_context_find(tnio_symmetry_context(a), TNIO_SECTOR_INTERFACE, tnio_symmetry_id(a),
                          (const void **)&kind, err));
    if (same_text(gauge_of(a), gauge_of(b))) {
        *lack_gauge |= kind->gauges && !*gauge_of(a);
        return TNIO_OK;
    }
    return kind->gauges && is_one_of(gauge_of(a), kind->gauges) &&
                   is_one_of(gauge_of(b), kind->gauges)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_GAUGE, "their %s numbers are in the gauges \"%s\" and \"%s\"",
                      tnio_symmetry_name(a), gauge_of(a), gauge_of(b));
}

static tnio_status is_closed(const tnio_leg *edge, bool *out, tnio_error **err) {
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    *out = !edge;
    if (edge && tnio_leg_dim(edge) == 1) {
        TRY(tnio_sector_unit(tnio_leg_symmetry(edge), unit, err));
        *out = tnio_sector_compare(tnio_leg_symmetry(edge), tnio_leg_labels(edge), unit) == 0;
    }
    return TNIO_OK;
}

static bool are_equal_legs(const tnio_leg *a, const tnio_leg *b) {
    size_t size = (size_t)tnio_leg_num_sectors(a) * sizeof(int64_t);
    return a && b && tnio_leg_is_dual(a) == tnio_leg_is_dual(b) &&
           tnio_leg_num_sectors(a) == tnio_leg_num_sectors(b) &&
           (size == 0 || (memcmp(tnio_leg_dims(a), tnio_leg_dims(b), size) == 0 &&
                          memcmp(tnio_leg_labels(a), tnio_leg_labels(b),
                                 size * (size_t)tnio_symmetry_width(tnio_leg_symmetry(a))) == 0));
}

/* Such right edges may differ, as the last site's outcome tells its sector. */
static bool is_one_plain_sector(const tnio_leg *edge) {
    return !edge || (tnio_leg_dim(edge) == 1 && !tnio_leg_is_dual(edge));
}

static tnio_status compare_edges(const tnio_chain *const *states, int32_t role, tnio_error **err) {
    const tnio_leg *a = edge_of(states[0], role);
    const tnio_leg *b = edge_of(states[1], role);
    bool closed[2];
    TRY(is_closed(a, &closed[0], err));
    TRY(is_closed(b, &closed[1], err));
    return (closed[0] && closed[1]) || are_equal_legs(a, b) ||
                   (role == TNIO_RIGHT && is_one_plain_sector(a) && is_one_plain_sector(b))
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH, "their %s edges differ",
                      role == TNIO_LEFT ? "left" : "right");
}

tnio_status require_same_blocks(const tnio_chain *const *states, bool *lack_gauge,
                                tnio_error **err) {
    const tnio_symmetry *a = tnio_chain_symmetry(states[0]);
    const tnio_symmetry *b = tnio_chain_symmetry(states[1]);
    for (int which = 0; which < 2; which++) {
        TRY_AT(require_state(states[which], err), err, "%s", STATE_NAMES[which]);
        if (has_matrices(states[which])) {
            TRY_AT(require_plain_charges(states[which], err), err, "%s", STATE_NAMES[which]);
        }
    }
    TRY(require_same_sectors(states[0], states[1], err));
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(a); i++) {
        TRY(compare_gauges(tnio_symmetry_kind(a, i), tnio_symmetry_kind(b, i), lack_gauge, err));
    }
    TRY(compare_edges(states, TNIO_LEFT, err));
    return compare_edges(states, TNIO_RIGHT, err);
}
