/* The von Neumann entropy of each bond, and its panel. */
#include <math.h>
#include <tnio/mps.h>

#include "modules/plot/panels.h"

enum { MAX_MARKERS = 100 };

/* The Schmidt values may have any norm. NaN if they are all zero, or not all finite. */
static double entropy_of(const buffer *schmidt_values) {
    const double *values = schmidt_values->data;
    int64_t count = BUFFER_COUNT(schmidt_values, double);
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fmax(largest, values[i]);
    }
    double total = 0;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double weight = (values[i] / largest) * (values[i] / largest);
        total += weight;
        sum -= weight > 0 ? weight * log(weight) : 0;
    }
    return log(total) + sum / total;
}

static void append_magnitudes(void *values, const double *pairs, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double magnitude = hypot(pairs[2 * i], pairs[2 * i + 1]);
        buffer_append(values, &magnitude, sizeof magnitude);
    }
}

static tnio_status read_weights(const tnio_chain *chain, int64_t bond, tnio_job *job,
                                buffer *values, tnio_error **err) {
    const tnio_tensor *weights = tnio_chain_weights(chain, bond % tnio_chain_num_sites(chain));
    if (tnio_tensor_rank(weights) != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the chain is infinite, and stores no Schmidt values on bond %" PRId64, bond);
    }
    return read_pairs(weights, job, append_magnitudes, values, err);
}

static tnio_status measure(const tnio_chain *chain, bond_axis axis, const tnio_options *options,
                           double *entropies, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    if (tnio_chain_kind(chain) != TNIO_MPS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "this is an operator, not a state");
    }
    TRY(tnio_tensor_check_plugins(tnio_chain_site(chain, 0), err));
    if (!tnio_symmetry_is_abelian(symmetry)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "tnio cannot compute it for a non-Abelian symmetry");
    }
    bool is_finite = tnio_chain_boundary(chain) == TNIO_FINITE;
    SCOPED(value, spectra);
    SCOPED(job, job);
    if (is_finite) {
        TRY(tnio_mps_schmidt_values(chain, options, &spectra, err));
    } else {
        TRY(tnio_job_new(tnio_symmetry_context(symmetry), options, 0, &job, err));
    }
    for (int64_t bond = 1; bond <= axis.bonds; bond++) {
        SCOPED_BUFFER(values);
        const tnio_value *spectrum = tnio_value_at(spectra, bond - 1);
        for (int64_t i = 0; i < tnio_value_count(spectrum); i++) {
            double value = tnio_value_float(tnio_value_at(spectrum, i));
            buffer_append(&values, &value, sizeof value);
        }
        if (!is_finite) {
            TRY(read_weights(chain, bond, job, &values, err));
        }
        TRY_MEMORY(!values.failed, err);
        entropies[bond] = entropy_of(&values);
        if (!isfinite(entropies[bond])) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "the Schmidt values of bond %" PRId64 " are all zero, or not finite", bond);
        }
    }
    return TNIO_OK;
}

tnio_status measure_entropies(const tnio_chain *chain, bond_axis axis, const tnio_options *options,
                              double *entropies, svg_phrase *obstacle, tnio_error **err) {
    SCOPED(error, problem);
    switch (measure(chain, axis, options, entropies, &problem)) {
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
