/* Tests the order that is assumed for dense electrons against their numbers.
 *
 * The particle number counts full less empty sites, and the spin up less down. So a state that
 * conserves both shows which of its four indices are pairs. The parity alone does not show it: read
 * in another order, such a state has one too. */
#include "modules/mps/lapack/impose.h"

enum { NUM_STATES = 4 };

/* The partner of index 0 in the standard order, where that is the empty site. */
enum { FULL = 3 };

/* A smaller spread is rounding. */
#define LEAST_SPREAD 1e-9
/* Other pairs count as conserved if they spread less by this factor. */
#define FAR_LESS 1e-4

static bool is_assumed_electron(const imposing *self, int64_t index) {
    return SITE_IS(self->spaces[index].basis, "electron") && !tnio_leg_basis(old_leg(self, index));
}

static tnio_status turn_phases(const algebra *with, const slices *site, const double *angles,
                               slices *out, tnio_error **err) {
    for (int64_t i = 0; i < slices_count(site); i++) {
        TRY(slices_add(with, out, *slices_at(site, i), err));
        matrix copy = slices_last(out);
        double complex phase = cexp(I * angles[slices_at(site, i)->state]);
        for (int64_t column = 0; column < copy.columns; column++) {
            for (int64_t row = 0; row < copy.rows; row++) {
                double *number = matrix_at(with, copy, row, column);
                double complex turned = phase * complex_of(number[0], number[1]);
                number[0] = creal(turned);
                number[1] = cimag(turned);
            }
        }
    }
    return TNIO_OK;
}

/* The overlap of the sites with themselves, after each index of an electron got its phase. */
static tnio_status turned_overlap(const imposing *self, const double *angles, scaled *out,
                                  tnio_error **err) {
    SCOPED_ENVIRONMENT(sum);
    algebra with;
    TRY(algebra_start(&with, self->job, true, err));
    TRY(slices_add_number(&with, &sum.parts, 1, 0, err));
    for (int64_t i = 0; i < self->length; i++) {
        SCOPED_SLICES(site);
        SCOPED_SLICES(turned);
        bool turns = is_assumed_electron(self, i);
        TRY(read_scaled_site(&with, self->state, i, NULL, &site, &(int64_t){0}, err));
        if (turns) {
            TRY(turn_phases(&with, &site, angles, &turned, err));
        }
        TRY(environment_extend(&with, &sum, &site, turns ? &turned : &site, err));
        TRY(tnio_job_advance(self->job, 0, err));
    }
    *out = only_number(&with, &sum.parts, sum.exponent);
    return TNIO_OK;
}

/* It is zero just if the state conserves the difference within each pair, for then generic phases
 * change only its own. Index 0 pairs with `partner`, and the other two with each other. */
static tnio_status measure_spread(const imposing *self, int partner, scaled unturned, double *out,
                                  tnio_error **err) {
    double angles[NUM_STATES] = {1};
    double other = sqrt(2);
    for (int i = 1; i < NUM_STATES; i++) {
        other = i == partner ? other : -other;
        angles[i] = i == partner ? -1 : other;
    }
    scaled turned = {0};
    TRY(turned_overlap(self, angles, &turned, err));
    *out = 1 - pow(10, scaled_log10(turned) - scaled_log10(unturned));
    return TNIO_OK;
}

tnio_status check_assumed_order(const imposing *self, tnio_error **err) {
    bool has_any = false;
    for (int64_t i = 0; i < self->length; i++) {
        has_any |= is_assumed_electron(self, i);
    }
    if (!has_any || tnio_symmetry_num_kinds(tnio_chain_symmetry(self->state)) > 0 ||
        tnio_job_option(self->job, "basis")) {
        return TNIO_OK;
    }
    scaled unturned = {0};
    double assumed = 0;
    TRY(turned_overlap(self, (const double[NUM_STATES]){0}, &unturned, err));
    if (unturned.value != 0) {
        TRY(measure_spread(self, FULL, unturned, &assumed, err));
    }
    for (int partner = 1; assumed > LEAST_SPREAD && partner < FULL; partner++) {
        double spread = 0;
        TRY(measure_spread(self, partner, unturned, &spread, err));
        if (spread < FAR_LESS * assumed) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "site_kinds: its electrons are not in the order (empty, up, down, full), "
                        "as it conserves particles and spin only in one such as %s; the option "
                        "basis says which, and for that one it is %s",
                        partner == 1 ? "(empty, full, up, down)" : "(empty, up, full, down)",
                        partner == 1 ? "0,2,3,1" : "0,1,3,2");
        }
    }
    return TNIO_OK;
}
