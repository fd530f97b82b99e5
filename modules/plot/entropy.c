/* The von Neumann entropy of each bond, and its panel. */
#include <math.h>
#include <tnio/mps.h>

#include "modules/plot/panels.h"

enum { MAX_MARKERS = 100 };

static tnio_status measure(const tnio_chain *chain, bond_axis axis, const tnio_options *options,
                           double *entropies, bool *is_multiplet, tnio_error **err) {
    SCOPED(value, bonds);
    TRY(tnio_mps_entanglement(chain, options, &bonds, err));
    for (int64_t bond = 1; bond <= axis.bonds; bond++) {
        entropies[bond] = float_member(tnio_value_at(bonds, bond - 1), "entropy");
    }
    *is_multiplet = tnio_value_get(tnio_value_at(bonds, 0), "of_all_members") != NULL;
    return TNIO_OK;
}

tnio_status measure_entropies(const tnio_chain *chain, bond_axis axis, const tnio_options *options,
                              double *entropies, bool *is_multiplet, svg_phrase *obstacle,
                              tnio_error **err) {
    SCOPED(error, problem);
    switch (measure(chain, axis, options, entropies, is_multiplet, &problem)) {
    case TNIO_OK:
        return TNIO_OK;
    case TNIO_ERR_PLUGIN:
        /* The error lists local directories, and pictures are passed around. */
        *obstacle = svg_format("it needs the plugins for LAPACK, the symmetry and the scalar type, "
                               "and one is missing or broken");
        return TNIO_OK;
    case TNIO_ERR_ARGUMENT:
    case TNIO_ERR_LIMIT:
    case TNIO_ERR_MISMATCH:
    case TNIO_ERR_OVERFLOW:
    case TNIO_ERR_UNSUPPORTED:
        *obstacle = svg_format("%s", tnio_error_message(problem));
        return TNIO_OK;
    default:
        return pass_error(err, &problem);
    }
}

static double entropy_y(svg_box box, double top, double entropy) {
    return box.y + box.height * (1 - entropy / top);
}

void draw_entropies(buffer *svg, const double *entropies, bond_axis axis, svg_box box) {
    double most = 0;
    for (int64_t bond = 1; bond <= axis.bonds; bond++) {
        most = fmax(most, entropies[bond]);
    }
    double top = svg_value_axis(svg, box, 1.04 * most, 0.001, "entanglement entropy (nats)");
    svg_colour colour = svg_ramp(0.25);
    /* A column of several bonds is drawn through its least and its greatest value. */
    svg_markup(svg,
               "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" "
               "stroke-linejoin=\"round\" points=\"",
               colour.text);
    for (int64_t column = 0; column < axis.columns; column++) {
        int64_t low = first_bond_of(axis, column);
        int64_t high = low;
        for (int64_t bond = low; bond < first_bond_of(axis, column + 1); bond++) {
            low = entropies[bond] < entropies[low] ? bond : low;
            high = entropies[bond] > entropies[high] ? bond : high;
        }
        int64_t ends[] = {min_i64(low, high), max_i64(low, high)};
        for (int i = 0; i <= (low != high); i++) {
            svg_markup(svg, "%.2f,%.2f ", bond_x(axis, box, (double)ends[i]),
                       entropy_y(box, top, entropies[ends[i]]));
        }
    }
    svg_markup(svg, "\"/>\n");
    for (int64_t bond = 1; axis.bonds <= MAX_MARKERS && bond <= axis.bonds; bond++) {
        svg_markup(svg,
                   "<circle cx=\"%.2f\" cy=\"%.2f\" r=\"2.8\" fill=\"%s\"><title>bond %" PRId64
                   ", entropy: %.6f</title></circle>\n",
                   bond_x(axis, box, (double)bond), entropy_y(box, top, entropies[bond]),
                   colour.text, bond, entropies[bond]);
    }
}
