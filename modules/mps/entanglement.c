/* The Schmidt values and the entropy of each bond. */
#include <math.h>
#include <tnio/mps.h>

#include "modules/mps/centers.h"
#include "modules/mps/restrict.h"

/* The most values that listing every member may add to those of the multiplets. */
enum { MOST_REPEATS = 1 << 23 };

typedef struct spectra {
    tnio_chain *chain;       /* as it was measured */
    buffer multiplets;       /* bond by bond, normalised and descending */
    bool has_members;        /* all quantum dimensions are whole */
    bool has_several_states; /* which its edges tell apart */
    double repeats;
} spectra;

static void spectra_clear(spectra *self) {
    tnio_chain_free(self->chain);
    buffer_clear(&self->multiplets);
}

#define SCOPED_SPECTRA(name) __attribute__((cleanup(spectra_clear))) spectra name = {0}

static const tnio_leg *leg_of_bond(const tnio_chain *chain, int64_t number) {
    return tnio_chain_leg(chain, number % tnio_chain_num_sites(chain), TNIO_LEFT);
}

static tnio_status read_weights(const tnio_chain *chain, int64_t number, buffer *out,
                                tnio_error **err) {
    const tnio_tensor *weights = tnio_chain_weights(chain, number % tnio_chain_num_sites(chain));
    const tnio_leg *leg = leg_of_bond(chain, number);
    if (tnio_tensor_rank(weights) != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the chain is infinite, and stores no Schmidt values on bond %" PRId64, number);
    }
    SCOPED_ARRAY(char, data);
    int64_t size = tnio_tensor_size(weights);
    int64_t step = tnio_tensor_scalar_size(weights);
    TRY_ALLOCATE(data, size, err);
    TRY(tnio_tensor_read(weights, TNIO_STORED_ORDER, data, size, err));
    if (size == 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "bond %" PRId64 " has the dimension 0", number);
    }
    bond_multiplet next = {.bond = number};
    for (int64_t i = 0; i < size / step; i++) {
        double pair[2];
        tnio_tensor_scalar_type(weights)->to_pairs(data + i * step, 1, pair);
        next.value = hypot(pair[0], pair[1]);
        next.sector += leg && i == tnio_leg_offsets(leg)[next.sector + 1];
        TRY(sector_members(leg, next.sector, &next.members, err));
        TRY_MEMORY(buffer_append(out, &next, sizeof next), err);
    }
    return TNIO_OK;
}

static tnio_status list_stored(tnio_job *job, const tnio_chain *chain, buffer *out,
                               tnio_error **err) {
    SCOPED(chain, turned);
    if (has_centers(chain)) {
        TRY(diagonalise_centers(job, chain, &turned, err));
    }
    for (int64_t number = 1; number <= tnio_chain_num_sites(chain); number++) {
        TRY(read_weights(turned ? turned : chain, number, out, err));
    }
    return TNIO_OK;
}

static tnio_status find_members(const tnio_chain *chain, bool *are_whole, tnio_error **err) {
    *are_whole = true;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        const tnio_tensor *site = tnio_chain_site(chain, i);
        for (int64_t axis = 0; axis < tnio_tensor_rank(site); axis++) {
            const tnio_leg *leg = tnio_tensor_leg(site, axis);
            for (int64_t sector = 0; sector < tnio_leg_num_sectors(leg); sector++) {
                double members = 1;
                TRY(sector_members(leg, sector, &members, err));
                *are_whole &= fabs(members - round(members)) <= WHOLE_TOLERANCE * members;
            }
        }
    }
    return TNIO_OK;
}

static int descending(const void *first, const void *second) {
    const bond_multiplet *a = first;
    const bond_multiplet *b = second;
    int order = (a->value < b->value) - (a->value > b->value);
    return order ? order : (a->sector > b->sector) - (a->sector < b->sector);
}

/* The multiplets of one bond. */
typedef struct spectrum {
    bond_multiplet *first, *end;
} spectrum;

static bool next_spectrum(const spectra *self, spectrum *at) {
    int64_t count = BUFFER_COUNT(&self->multiplets, bond_multiplet);
    bond_multiplet *all = self->multiplets.data;
    at->first = at->end = at->end ? at->end : all;
    while (count > 0 && at->end < all + count && at->end->bond == at->first->bond) {
        at->end++;
    }
    return at->end != at->first;
}

static tnio_status normalise(spectra *self, spectrum at, tnio_error **err) {
    double norm = 0;
    for (const bond_multiplet *next = at.first; next < at.end; next++) {
        norm = hypot(norm, sqrt(next->members) * next->value);
        self->repeats += self->has_members ? next->members - 1 : 0;
    }
    if (norm == 0 || !isfinite(norm)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the Schmidt values of bond %" PRId64 " are all zero, or not finite",
                    at.first->bond);
    }
    for (bond_multiplet *next = at.first; next < at.end; next++) {
        next->value /= norm;
    }
    qsort(at.first, (size_t)(at.end - at.first), sizeof(bond_multiplet), descending);
    return TNIO_OK;
}

static tnio_status measure(spectra *self, const tnio_chain *whole, const tnio_options *options,
                           bool takes_stored, tnio_error **err) {
    SCOPED(job, job);
    SCOPED(chain, state);
    TRY(tnio_job_new(tnio_symmetry_context(tnio_chain_symmetry(whole)), options, 0, &job, err));
    TRY(as_member(job, whole, &state, err));
    TRY(as_measurable(state, &self->chain, err));
    const tnio_chain *chain = self->chain;
    tnio_job_expect(job, 2 * chain_size(chain));
    if (takes_stored) {
        TRY(list_stored(job, chain, &self->multiplets, err));
    } else {
        TRY(list_multiplets(job, chain, &self->multiplets, err));
    }
    TRY(note_weights_apart(job, tnio_chain_attributes(chain), err));
    TRY(find_members(chain, &self->has_members, err));
    TRY(has_multiplet_edge(state, &self->has_several_states, err));
    self->has_several_states &= self->has_members;
    for (spectrum at = {0}; next_spectrum(self, &at);) {
        TRY(normalise(self, at, err));
    }
    return self->has_several_states
               ? job_note(job, err,
                          "the state is a multiplet, and its Schmidt values and entropies "
                          "are those of all members together, with the edge as a further "
                          "site; the option member names one, where it has an Abelian subgroup")
               : TNIO_OK;
}

static tnio_status set_values(const spectra *self, spectrum at, tnio_value *out, tnio_error **err) {
    for (const bond_multiplet *next = at.first; next < at.end; next++) {
        for (int64_t i = self->has_members ? llround(next->members) : 1; i > 0; i--) {
            TRY(tnio_value_set_float(tnio_value_push(out, err), next->value, err));
        }
    }
    return TNIO_OK;
}

tnio_status tnio_mps_schmidt_values(const tnio_chain *self, const tnio_options *options,
                                    tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED_SPECTRA(found);
    SCOPED(value, values);
    TRY(measure(&found, self, options, false, err));
    if (found.repeats > MOST_REPEATS) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "listing each member of its multiplets would repeat %.3g Schmidt values, past "
                    "the limit of %d",
                    found.repeats, MOST_REPEATS);
    }
    TRY(tnio_value_new(&values, err));
    TRY(tnio_value_set_list(values, err));
    for (spectrum at = {0}; next_spectrum(&found, &at);) {
        TRY(set_values(&found, at, tnio_value_push(values, err), err));
    }
    *out = TAKE(values);
    return TNIO_OK;
}

static tnio_status set_multiplets(const spectra *self, spectrum at, tnio_value *out,
                                  tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(self->chain);
    const tnio_leg *leg = leg_of_bond(self->chain, at.first->bond);
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    TRY(tnio_sector_unit(symmetry, unit, err));
    for (const bond_multiplet *next = at.first; next < at.end; next++) {
        SCOPED_ARRAY(char, sector);
        const int64_t *label =
            leg ? tnio_leg_labels(leg) + next->sector * tnio_symmetry_width(symmetry) : unit;
        TRY(tnio_sector_print(symmetry, label, &sector, err));
        tnio_value *entry = tnio_value_push(out, err);
        put_text(entry, "sector", sector, err);
        put_float(entry, "dimension", next->members, err);
        TRY(put_float(entry, "value", next->value, err));
    }
    return TNIO_OK;
}

static tnio_status report_bond(const spectra *self, spectrum at, tnio_value *out,
                               tnio_error **err) {
    double entropy = 0;
    for (const bond_multiplet *next = at.first; next < at.end; next++) {
        double value = next->value;
        entropy -= value > 0 ? 2 * (next->members * value) * value * log(value) : 0;
    }
    put_int(out, "bond", at.first->bond, err);
    tnio_value *values = tnio_value_put(out, "schmidt_values", err);
    if (self->repeats <= MOST_REPEATS) {
        TRY(set_values(self, at, values, err));
    }
    TRY(put_float(out, "entropy", entropy, err));
    if (!tnio_symmetry_is_abelian(tnio_chain_symmetry(self->chain))) {
        TRY(set_multiplets(self, at, put_list(out, "multiplets", err), err));
    }
    return self->has_several_states ? put_bool(out, "of_all_members", true, err) : TNIO_OK;
}

tnio_status tnio_mps_entanglement(const tnio_chain *self, const tnio_options *options,
                                  tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED_SPECTRA(found);
    SCOPED(value, report);
    if (tnio_chain_kind(self) != TNIO_MPS) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "this is an operator, not a state");
    }
    if (tnio_chain_num_sites(self) > 0) {
        TRY(tnio_tensor_check_plugins(tnio_chain_site(self, 0), err));
    }
    TRY(measure(&found, self, options, tnio_chain_boundary(self) == TNIO_INFINITE, err));
    TRY(tnio_value_new(&report, err));
    TRY(tnio_value_set_list(report, err));
    for (spectrum at = {0}; next_spectrum(&found, &at);) {
        TRY(report_bond(&found, at, tnio_value_push(report, err), err));
    }
    *out = TAKE(report);
    return TNIO_OK;
}
