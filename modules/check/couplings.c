/* The contract of coupling data, on a kind's smallest labels. An identity between matrices is tried
 * on one vector without any pattern, which costs no more than reading the coefficients. */
#include <math.h>

#include "modules/check/channels.h"

/* The members of a product of sectors: those that are always tried, and the most that ever are. */
enum { USUAL_MEMBERS = 600, MOST_MEMBERS = 1 << 18 };

static const double TOLERANCE = 1e-9;

/* An element of the trial vector `seed`. Its modulus is from 1 to 2. */
static double complex trial(uint64_t seed, int64_t index) {
    uint64_t bits = seed * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)index + 1;
    for (int i = 0; i < 3; i++) {
        bits = (bits ^ bits >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    }
    return (1 + (double)(bits >> 48) / 65536) * cexp(I * (double)(bits >> 24 & 0xffff));
}

static void fill_trial(uint64_t seed, double complex factor, int64_t count, double complex *out) {
    for (int64_t k = 0; k < count; k++) {
        out[k] = factor * trial(seed, k);
    }
}

/* The element that is furthest from `factor` times the trial vector, or -1 if all are close. */
static int64_t find_deviation(uint64_t seed, double complex factor, int64_t count,
                              const double complex *values, double *size) {
    int64_t worst = -1;
    *size = TOLERANCE;
    for (int64_t k = 0; k < count; k++) {
        double deviation = cabs(values[k] - factor * trial(seed, k));
        if (!(deviation <= *size)) {
            *size = deviation;
            worst = k;
        }
    }
    return worst;
}

/* ---- Checks on one label --------------------------------------------------------------------- */

static tnio_status take_weights(const sample *self, const int64_t *of, int64_t *count,
                                const int64_t **out, tnio_error **err) {
    announce(self->target, "the weights of %s", NAME(of));
    return tnio_coupler_weights(self->coupler, of, count, out, err);
}

/* The core refuses a dimension that is not whole, and a weight that is no label of the subgroup. */
static tnio_status check_members(const sample *self, const int64_t *const *labels,
                                 tnio_error **err) {
    return take_weights(self, labels[0], &(int64_t){0}, &(const int64_t *){NULL}, err);
}

static tnio_status check_identity(const sample *self, const channel *of, tnio_error **err) {
    bool is_identity = of->count == of->members[2];
    for (int64_t k = 0; is_identity && k < of->count; k++) {
        const tnio_coefficient *item = &of->coefficients[k];
        is_identity = item->a + item->b == k && item->c == k &&
                      hypot(item->real - 1, item->imaginary) < TOLERANCE;
    }
    return is_identity
               ? TNIO_OK
               : FAULT(err, "the coefficients of %s must be the identity, as %s is the unit",
                       CHANNEL(of), NAME(self->labels));
}

static tnio_status check_unit(const sample *self, const int64_t *const *labels, tnio_error **err) {
    SCOPED_CHANNELS(left);
    SCOPED_CHANNELS(right);
    TRY(list_channels(self, self->labels, labels[0], &left, err));
    TRY(list_channels(self, labels[0], self->labels, &right, err));
    TRY(check_identity(self, left.items, err));
    return check_identity(self, right.items, err);
}

static int64_t count_weight(const int64_t *weights, int64_t count, int64_t width,
                            const int64_t *wanted) {
    int64_t found = 0;
    for (int64_t k = 0; k < count; k++) {
        found += memcmp(weights + k * width, wanted, (size_t)width * sizeof *wanted) == 0;
    }
    return found;
}

static tnio_status check_dual_weights(const sample *self, const int64_t *const *labels,
                                      tnio_error **err) {
    const tnio_symmetry *subgroup = tnio_coupler_subgroup(self->coupler);
    int64_t width = tnio_symmetry_width(subgroup);
    int64_t counts[2] = {0};
    const int64_t *weights[2] = {NULL};
    label dual;
    label negative;
    TRY(tnio_sector_dual(self->symmetry, labels[0], dual, err));
    TRY(take_weights(self, labels[0], &counts[0], &weights[0], err));
    TRY(take_weights(self, dual, &counts[1], &weights[1], err));
    for (int64_t k = 0; width && k < min_i64(counts[0], USUAL_MEMBERS); k++) {
        TRY(tnio_sector_dual(subgroup, weights[0] + k * width, negative, err));
        int64_t own = count_weight(weights[0], counts[0], width, weights[0] + k * width);
        int64_t opposite = count_weight(weights[1], counts[1], width, negative);
        if (own != opposite) {
            return FAULT(err,
                         "%s has the weight of its member %" PRId64 " %" PRId64
                         " times, but its dual %s has the negative %" PRId64 " times",
                         NAME(labels[0]), k, own, NAME(dual), opposite);
        }
    }
    return TNIO_OK;
}

static tnio_status check_parity(const sample *self, const int64_t *const *labels,
                                tnio_error **err) {
    const tnio_symmetry *subgroup = tnio_coupler_subgroup(self->coupler);
    int64_t width = tnio_symmetry_width(subgroup);
    int64_t count = 0;
    const int64_t *weights = NULL;
    int32_t parity = 0;
    TRY(take_weights(self, labels[0], &count, &weights, err));
    TRY(tnio_sector_describe(self->symmetry, labels[0], NULL, &parity, err));
    for (int64_t k = 0; k < count; k++) {
        int32_t counted = 0;
        for (int64_t i = 0; i < width; i++) {
            counted ^= tnio_symmetry_counts_fermions(tnio_symmetry_kind(subgroup, i)) &&
                       weights[k * width + i] % 2;
        }
        if (counted != parity) {
            return FAULT(err,
                         "%s has the parity %d, but the charges with `counts_fermions` give its "
                         "member %" PRId64 " the parity %d",
                         NAME(labels[0]), parity, k, counted);
        }
    }
    return TNIO_OK;
}

/* Z = sqrt(d) C(a, dual a; unit) turns a leg into a dual one. */
static tnio_status check_turn(const sample *self, const channel *of, tnio_error **err) {
    SCOPED_ARRAY(double complex, turned);
    SCOPED_ARRAY(double complex, back);
    TRY_ALLOCATE(turned, of->members[0], err);
    TRY_ALLOCATE(back, of->members[1], err);
    const tnio_coefficient *end = of->coefficients + of->count;
    for (const tnio_coefficient *item = of->coefficients; item < end; item++) {
        turned[item->a] += (item->real + I * item->imaginary) * trial(0, item->b);
    }
    for (const tnio_coefficient *item = of->coefficients; item < end; item++) {
        back[item->b] += (item->real - I * item->imaginary) * turned[item->a];
    }
    double size = 0;
    return find_deviation(0, 1 / (double)of->members[0], of->members[1], back, &size) < 0
               ? TNIO_OK
               : FAULT(err,
                       "the coefficients of %s, times the root of %" PRId64
                       ", must be a unitary matrix, and are off by %.1e",
                       CHANNEL(of), of->members[0], size);
}

static tnio_status check_dual_legs(const sample *self, const int64_t *const *labels,
                                   tnio_error **err) {
    label dual;
    channel singlet = {.a = labels[0], .b = dual, .c = self->labels};
    TRY(tnio_sector_dual(self->symmetry, labels[0], dual, err));
    TRY(fill_channel(self, &singlet, err));
    return check_turn(self, &singlet, err);
}

/* ---- Checks on two labels -------------------------------------------------------------------- */

static tnio_status check_sums(const sample *self, const channel *of, tnio_error **err) {
    const tnio_symmetry *subgroup = tnio_coupler_subgroup(self->coupler);
    int64_t width = tnio_symmetry_width(subgroup);
    label sum;
    for (int64_t i = 0; width && i < of->count; i++) {
        const tnio_coefficient *item = &of->coefficients[i];
        TRY(tnio_sector_add(subgroup, of->weights[0] + item->a * width,
                            of->weights[1] + item->b * width, sum, err));
        if (!count_weight(sum, 1, width, of->weights[2] + item->c * width)) {
            return FAULT(err,
                         "for %s, the members %" PRId64 " and %" PRId64 " give member %" PRId64
                         " with the coefficient %.3g, but their weights do not add up to its own",
                         CHANNEL(of), item->a, item->b, item->c,
                         hypot(item->real, item->imaginary));
        }
    }
    return TNIO_OK;
}

static tnio_status check_weights(const sample *self, const int64_t *const *labels,
                                 tnio_error **err) {
    SCOPED_CHANNELS(all);
    TRY(list_channels(self, labels[0], labels[1], &all, err));
    for (int64_t i = 0; i < all.count; i++) {
        TRY(check_sums(self, &all.items[i], err));
    }
    return TNIO_OK;
}

static tnio_status check_orthogonality(const sample *self, const int64_t *const *labels,
                                       tnio_error **err) {
    SCOPED_CHANNELS(all);
    SCOPED_ARRAY(double complex, pairs);
    SCOPED_ARRAY(double complex, coupled);
    TRY(list_channels(self, labels[0], labels[1], &all, err));
    TRY_ALLOCATE(pairs, all.num_pairs, err);
    TRY_ALLOCATE(coupled, all.num_pairs, err);
    for (int64_t i = 0; i < all.count; i++) {
        fill_trial((uint64_t)i, 1, all.items[i].members[2], coupled);
        spread(&all.items[i], 1, 1, coupled, pairs);
    }
    for (int64_t i = 0; i < all.count; i++) {
        double size = 0;
        gather(&all.items[i], 1, 1, pairs, coupled);
        int64_t member = find_deviation((uint64_t)i, 1, all.items[i].members[2], coupled, &size);
        if (member >= 0) {
            return FAULT(err,
                         "member %" PRId64 " of %s must have norm 1 and be orthogonal to all other "
                         "members, copies and outcomes, and is off by %.1e",
                         member, CHANNEL(&all.items[i]), size);
        }
    }
    return TNIO_OK;
}

static tnio_status check_completeness(const sample *self, const int64_t *const *labels,
                                      tnio_error **err) {
    SCOPED_CHANNELS(all);
    SCOPED_ARRAY(double complex, pairs);
    SCOPED_ARRAY(double complex, coupled);
    SCOPED_ARRAY(double complex, back);
    TRY(list_channels(self, labels[0], labels[1], &all, err));
    TRY_ALLOCATE(pairs, all.num_pairs, err);
    TRY_ALLOCATE(coupled, all.num_pairs, err);
    TRY_ALLOCATE(back, all.num_pairs, err);
    fill_trial(0, 1, all.num_pairs, pairs);
    for (int64_t i = 0; i < all.count; i++) {
        gather(&all.items[i], 1, 1, pairs, coupled);
        spread(&all.items[i], 1, 1, coupled, back);
    }
    double size = 0;
    int64_t pair = find_deviation(0, 1, all.num_pairs, back, &size);
    return pair < 0 ? TNIO_OK
                    : FAULT(err,
                            "the outcomes of %s x %s must give back the pair of members %" PRId64
                            " and %" PRId64 ", and are off by %.1e",
                            NAME(labels[0]), NAME(labels[1]), pair / all.items->members[1],
                            pair % all.items->members[1], size);
}

/* ---- Recoupling ------------------------------------------------------------------------------ */

static uint64_t seed_of(const sample *self, const int64_t *of) {
    uint64_t seed = 0;
    for (int64_t i = 0; i < self->width; i++) {
        seed = seed * 1000003 + (uint64_t)of[i];
    }
    return seed;
}

/* Adds to `triples` every tree a (b c) whose inner line is `inner`. Each has another factor, and
 * its members have the trial vector of its total sector. */
static tnio_status add_trees(const sample *self, const int64_t *a, const channel *inner,
                             int64_t *num_trees, double complex *triples, tnio_error **err) {
    SCOPED_CHANNELS(totals);
    SCOPED_ARRAY(double complex, pairs);
    SCOPED_ARRAY(double complex, coupled);
    TRY(list_channels(self, a, inner->c, &totals, err));
    TRY_ALLOCATE(pairs, totals.num_pairs, err);
    TRY_ALLOCATE(coupled, totals.num_pairs, err);
    for (const channel *total = totals.items; total < totals.items + totals.count; total++) {
        fill_trial(seed_of(self, total->c), trial(UINT64_MAX, (*num_trees)++), total->members[2],
                   coupled);
        spread(total, 1, 1, coupled, pairs);
    }
    spread(inner, totals.items->members[0], 1, pairs, triples);
    return TNIO_OK;
}

/* Each tree (a b) c must then see a multiple of the trial vector of its total sector. */
static tnio_status compare_trees(const sample *self, const channel *inner, const int64_t *c,
                                 const double complex *triples, tnio_error **err) {
    SCOPED_CHANNELS(totals);
    SCOPED_ARRAY(double complex, pairs);
    SCOPED_ARRAY(double complex, coupled);
    TRY(list_channels(self, inner->c, c, &totals, err));
    TRY_ALLOCATE(pairs, totals.num_pairs, err);
    TRY_ALLOCATE(coupled, totals.num_pairs, err);
    gather(inner, 1, totals.items->members[1], triples, pairs);
    for (const channel *total = totals.items; total < totals.items + totals.count; total++) {
        uint64_t seed = seed_of(self, total->c);
        double size = 0;
        gather(total, 1, 1, pairs, coupled);
        if (find_deviation(seed, coupled[0] / trial(seed, 0), total->members[2], coupled, &size) >=
            0) {
            return FAULT(
                err,
                "(%s x %s) x %s and %s x (%s x %s) give %s different members, by %.1e. "
                "All coefficients must use one basis for each sector; look for a wrong sign",
                NAME(inner->a), NAME(inner->b), NAME(c), NAME(inner->a), NAME(inner->b), NAME(c),
                NAME(total->c), size);
        }
    }
    return TNIO_OK;
}

static tnio_status check_recoupling(const sample *self, const int64_t *const *labels,
                                    tnio_error **err) {
    SCOPED_CHANNELS(left);
    SCOPED_CHANNELS(right);
    SCOPED_ARRAY(double complex, triples);
    TRY(list_channels(self, labels[0], labels[1], &left, err));
    TRY(list_channels(self, labels[1], labels[2], &right, err));
    TRY_ALLOCATE(triples, left.num_pairs * right.items->members[1], err);
    for (int64_t i = 0, num_trees = 0; i < right.count; i++) {
        TRY(add_trees(self, labels[0], &right.items[i], &num_trees, triples, err));
    }
    for (int64_t i = 0; i < left.count; i++) {
        TRY(compare_trees(self, &left.items[i], labels[2], triples, err));
    }
    return TNIO_OK;
}

/* ---- Samples --------------------------------------------------------------------------------- */

typedef struct law {
    int arity;
    tnio_status (*holds)(const sample *self, const int64_t *const *labels, tnio_error **err);
} law;

/* Leaves out large products, but not those of the least multiplet. */
static tnio_status check_tuples(const sample *self, const law *rule, tnio_error **err) {
    SCOPED_ARRAY(double, dimensions);
    TRY_ALLOCATE(dimensions, self->count, err);
    double least = 0;
    for (int64_t i = 0; i < self->count; i++) {
        announce(self->target, "`dimension` of %s", NAME(label_at(self, i)));
        TRY(tnio_sector_describe(self->symmetry, label_at(self, i), &dimensions[i], NULL, err));
        least = dimensions[i] > 1 && (least == 0 || dimensions[i] < least) ? dimensions[i] : least;
    }
    double most = fmax(USUAL_MEMBERS, pow(least, rule->arity));
    if (most > MOST_MEMBERS) {
        return skip_check(self->target, "its smallest multiplets are too large");
    }
    for (int64_t n = 0; n < llround(pow((double)self->count, rule->arity)); n++) {
        const int64_t *labels[3] = {NULL};
        double members = 1;
        for (int64_t i = rule->arity - 1, rest = n; i >= 0; i--, rest /= self->count) {
            labels[i] = label_at(self, rest % self->count);
            members *= dimensions[rest % self->count];
        }
        if (!(members > most)) {
            TRY(rule->holds(self, labels, err));
        }
    }
    return TNIO_OK;
}

static bool serves(const tnio_coupling *data, const char *gauge) {
    return gauge ? data->gauges && is_one_of(gauge, data->gauges) : !data->gauges;
}

/* The data that the core takes for a gauge, or NULL. */
static tnio_status find_server(const sample *self, const char *gauge, const void **out,
                               tnio_error **err) {
    SCOPED_BUFFER(found);
    /* It is usually the first, and then no other plugin need be loaded. */
    TRY(tnio_context_find(self->target->ctx, TNIO_COUPLING_INTERFACE, self->kind->id, out, err));
    if (serves(*out, gauge) && same_text(((const tnio_coupling *)*out)->alias, self->kind->id)) {
        return TNIO_OK;
    }
    TRY(list_couplings(self->target->ctx, self->kind->id, &found, err));
    const tnio_coupling *const *all = found.data;
    *out = NULL;
    for (int64_t i = 0; !*out && i < BUFFER_COUNT(&found, void *); i++) {
        *out = serves(all[i], gauge) ? all[i] : NULL;
    }
    return TNIO_OK;
}

static tnio_status check_gauges(const sample *self, tnio_error **err) {
    const tnio_coupling *data = self->target->vtable;
    const void *server = NULL;
    if (serves(data, "")) {
        return FAULT(err, "`gauges` has an empty text, which stands for an unknown gauge");
    }
    for (const char *const *gauge = self->kind->gauges; gauge && *gauge && !server; gauge++) {
        TRY(find_server(self, *gauge, &server, err));
    }
    return !self->kind->gauges || (server && data->gauges)
               ? TNIO_OK
               : FAULT(err, "`gauges` lacks those of %s, such as \"%s\"", self->kind->id,
                       self->kind->gauges[0]);
}

static tnio_status check_sample(sample *self, tnio_error **err) {
    const tnio_coupling *data = self->target->vtable;
    const law *rule = self->target->rule;
    SCOPED(coupler, coupler);
    if (!rule) {
        TRY(check_gauges(self, err));
    }
    const char *gauge = NULL;
    const void *server = NULL;
    for (int64_t i = 0; server != data && (data->gauges ? data->gauges[i] != NULL : i == 0); i++) {
        gauge = data->gauges ? data->gauges[i] : NULL;
        TRY(find_server(self, gauge, &server, err));
    }
    if (server != data) {
        return skip_check(self->target, "other coupling data comes first for all its gauges");
    }
    if (tnio_symmetry_is_abelian(self->symmetry) && !tnio_symmetry_is_fermionic(self->symmetry)) {
        return skip_check(self->target, "it is never used, since its kind is Abelian and bosonic");
    }
    announce(self->target, "`charge`");
    tnio_symmetry_set_property(self->symmetry, TNIO_PROPERTY_GAUGE, gauge, err);
    TRY(tnio_coupler_new(self->symmetry, &coupler, err));
    self->coupler = coupler;
    return rule ? check_tuples(self, rule, err) : TNIO_OK;
}

static tnio_status check_law(const subject *self, tnio_error **err) {
    const tnio_coupling *data = self->vtable;
    const void *kind = NULL;
    TRY_AT(tnio_context_find(self->ctx, TNIO_SECTOR_INTERFACE, data->alias, &kind, err), err,
           "`alias` must be the id of its sector kind");
    const char *id = ((const tnio_sector_kind *)kind)->id;
    return same_text(id, data->alias)
               ? for_each_sample(self, kind, check_sample, err)
               : FAULT(err, "`alias` must be the id of its sector kind, \"%s\", and not \"%s\"", id,
                       data->alias);
}

const check coupling_checks[] = {
    {"gauges and charges", check_law, NULL},
    {"members", check_law, &(const law){1, check_members}},
    {"coupling to the unit", check_law, &(const law){1, check_unit}},
    {"orthogonality", check_law, &(const law){2, check_orthogonality}},
    {"completeness", check_law, &(const law){2, check_completeness}},
    {"weights add up", check_law, &(const law){2, check_weights}},
    {"weights of duals", check_law, &(const law){1, check_dual_weights}},
    {"dual legs", check_law, &(const law){1, check_dual_legs}},
    {"fermion parity", check_law, &(const law){1, check_parity}},
    {"recoupling", check_law, &(const law){3, check_recoupling}},
    {0}};
