#include "modules/mps/match.h"

#include "modules/mps/bases.h"

static const tnio_symmetry *kind_of(const matching *self, int which, int64_t kind) {
    return tnio_symmetry_kind(tnio_chain_symmetry(self->states[which]), kind);
}

/* NULL if it has none. */
static const char *charge_name(const tnio_symmetry *kind) {
    const char *name = tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME);
    return name && *name ? name : NULL;
}

bool same_group(const tnio_symmetry *a, const tnio_symmetry *b) {
    int64_t count = tnio_symmetry_num_params(a);
    bool same = strcmp(tnio_symmetry_id(a), tnio_symmetry_id(b)) == 0 &&
                count == tnio_symmetry_num_params(b);
    for (int64_t i = 0; same && i < count; i++) {
        same = tnio_symmetry_params(a)[i] == tnio_symmetry_params(b)[i];
    }
    return same;
}

static bool same_name(const tnio_symmetry *a, const tnio_symmetry *b) {
    return charge_name(a) && charge_name(b) && equal_ignoring_case(charge_name(a), charge_name(b));
}

/* The first kind from `kind` on that has no partner yet, or -1. */
static int64_t next_unpaired(const matching *self, int which, int64_t kind) {
    for (; kind_of(self, which, kind); kind++) {
        bool is_paired = false;
        for (int64_t i = 0; i < self->num_charges; i++) {
            is_paired |= self->kinds[which][i] == kind;
        }
        if (!is_paired) {
            return kind;
        }
    }
    return -1;
}

static void add_pair(matching *self, int64_t a, int64_t b) {
    self->kinds[0][self->num_charges] = a;
    self->kinds[1][self->num_charges++] = b;
}

/* Pairs charges by name. The rest are paired by position if all their groups then agree. */
static void pair_charges(matching *self) {
    for (int64_t a = 0; kind_of(self, 0, a); a++) {
        for (int64_t b = next_unpaired(self, 1, 0); b >= 0; b = next_unpaired(self, 1, b + 1)) {
            if (same_name(kind_of(self, 0, a), kind_of(self, 1, b)) &&
                same_group(kind_of(self, 0, a), kind_of(self, 1, b))) {
                add_pair(self, a, b);
                break;
            }
        }
    }
    for (int64_t named = self->num_charges;;) {
        int64_t a = next_unpaired(self, 0, 0);
        int64_t b = next_unpaired(self, 1, 0);
        if (a < 0 || b < 0 || !same_group(kind_of(self, 0, a), kind_of(self, 1, b))) {
            self->num_charges = a < 0 && b < 0 ? self->num_charges : named;
            return;
        }
        add_pair(self, a, b);
    }
}

/* A leg's sectors, sorted stably by the shared charges that they count. */
typedef struct sorted_leg {
    const tnio_leg *leg;
    int64_t width;
    int64_t *charges; /* `width` for each sector, in stored order */
    int64_t *order;
} sorted_leg;

static void sorted_leg_clear(sorted_leg *self) {
    free(self->charges);
    free(self->order);
}

#define SCOPED_SORTED(name) __attribute__((cleanup(sorted_leg_clear))) sorted_leg name = {0}

/* Compares bytes, since any order of charges will do if both states use it. */
static int compare_charges(const sorted_leg *a, int64_t of_a, const sorted_leg *b, int64_t of_b) {
    return memcmp(a->charges + of_a * a->width, b->charges + of_b * b->width,
                  (size_t)a->width * sizeof(int64_t));
}

static int compare_sectors(const void *first, const void *second, void *leg) {
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    int order = compare_charges(leg, a, leg, b);
    return order ? order : (a > b) - (a < b);
}

static tnio_status sort_leg(const matching *self, int which, const tnio_leg *leg, sorted_leg *out,
                            tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t count = tnio_leg_num_sectors(leg);
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t sources[TNIO_MAX_LABEL_WIDTH];
    out->leg = leg;
    for (int64_t i = 0; i < self->num_charges; i++) {
        int64_t start = label_start(symmetry, self->kinds[which][i]);
        for (int64_t k = 0; k < tnio_symmetry_width(kind_of(self, which, self->kinds[which][i]));
             k++) {
            sources[out->width++] = start + k;
        }
    }
    TRY_ALLOCATE(out->charges, count * out->width, err);
    TRY_ALLOCATE(out->order, count, err);
    for (int64_t sector = 0; sector < count; sector++) {
        int64_t conjugate[TNIO_MAX_LABEL_WIDTH];
        const int64_t *label = tnio_leg_labels(leg) + sector * width;
        if ((tnio_leg_sign(leg) < 0) != self->is_reversed[which]) {
            TRY(tnio_sector_dual(symmetry, label, conjugate, err));
            label = conjugate;
        }
        for (int64_t k = 0; k < out->width; k++) {
            out->charges[sector * out->width + k] = label[sources[k]];
        }
        out->order[sector] = sector;
    }
    qsort_r(out->order, (size_t)count, sizeof(int64_t), compare_sectors, out);
    return TNIO_OK;
}

/* The number of states with the charge at position `*next`, which moves past them. */
static int64_t take_run(const sorted_leg *self, int64_t *next) {
    int64_t dim = 0;
    for (int64_t first = self->order[*next];
         *next < tnio_leg_num_sectors(self->leg) &&
         compare_charges(self, first, self, self->order[*next]) == 0;
         ++*next) {
        dim += tnio_leg_dims(self->leg)[self->order[*next]];
    }
    return dim;
}

/* Makes `*kind` less certain if these two legs of equal dimension cannot be matched that way. */
static tnio_status compare_legs(const matching *self, const tnio_leg *of_a, const tnio_leg *of_b,
                                match_kind *kind, tnio_error **err) {
    if (*kind == BY_ORDER || self->num_charges == 0) {
        *kind = BY_ORDER;
        return TNIO_OK;
    }
    SCOPED_SORTED(a);
    SCOPED_SORTED(b);
    TRY(sort_leg(self, 0, of_a, &a, err));
    TRY(sort_leg(self, 1, of_b, &b, err));
    for (int64_t i = 0, k = 0; *kind != BY_ORDER && i < tnio_leg_num_sectors(of_a);) {
        bool same_charge = compare_charges(&a, a.order[i], &b, b.order[k]) == 0;
        int64_t dim = take_run(&a, &i);
        *kind = !same_charge || take_run(&b, &k) != dim ? BY_ORDER
                : dim > 1                               ? BY_CHARGE_THEN_ORDER
                                                        : *kind;
    }
    return TNIO_OK;
}

/* Such a leg is the part of a site that occurs, so stored order would make any two states equal. */
static tnio_status check_lone_states(const matching *self, const tnio_leg *a, const tnio_leg *b,
                                     tnio_error **err) {
    match_kind kind = BY_CHARGE;
    TRY(compare_legs(self, a, b, &kind, err));
    return kind == BY_CHARGE
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH,
                      "each lists only one state there, and their charges differ; for a file of "
                      "YASTN, name the whole site with the input option site");
}

static const tnio_leg *leg_at(const matching *self, int which, int64_t index, int64_t axis) {
    return tnio_tensor_leg(tnio_chain_site(self->states[which], index), axis);
}

/* The open legs that take part: other legs of dimension 1 only carry the total charge. */
static int64_t list_open_axes(const matching *self, int which, int64_t index, int64_t *out) {
    site_axes axes = axes_of_site(self->states[which], index, true);
    int64_t count = 0;
    for (int64_t i = 0; i < axes.num_open; i++) {
        if (tnio_chain_roles(self->states[which], index)[axes.open[i]] == TNIO_PHYSICAL ||
            tnio_leg_dim(leg_at(self, which, index, axes.open[i])) != 1) {
            out[count++] = axes.open[i];
        }
    }
    return count;
}

static tnio_status compare_sites(matching *self, int64_t index, tnio_error **err) {
    int64_t axes[2][MAX_LEGS] = {{0}};
    int64_t count = list_open_axes(self, 0, index, axes[0]);
    bool same_roles = count == list_open_axes(self, 1, index, axes[1]);
    const int32_t *roles = tnio_chain_roles(self->states[0], index);
    for (int64_t i = 0; same_roles && i < count; i++) {
        same_roles = roles[axes[0][i]] == tnio_chain_roles(self->states[1], index)[axes[1][i]];
    }
    if (!same_roles) {
        return FAIL(err, TNIO_ERR_MISMATCH, "their extra legs or open edges differ");
    }
    for (int64_t i = 0; i < count; i++) {
        const tnio_leg *a = leg_at(self, 0, index, axes[0][i]);
        const tnio_leg *b = leg_at(self, 1, index, axes[1][i]);
        bool is_physical = roles[axes[0][i]] == TNIO_PHYSICAL;
        if (tnio_leg_dim(a) != tnio_leg_dim(b)) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "their %s legs have the dimensions %" PRId64 " and %" PRId64,
                        is_physical ? "physical" : "open", tnio_leg_dim(a), tnio_leg_dim(b));
        }
        if (is_physical && tnio_leg_dim(a) == 1 && self->num_charges > 0) {
            TRY(check_lone_states(self, a, b, err));
        }
        TRY(compare_legs(self, a, b, is_physical ? &self->physical : &self->others, err));
    }
    return TNIO_OK;
}

/* The standard numbers of a site's states, in the order in which they are matched without bases. */
static tnio_status list_numbers(const matching *self, int which, int64_t index,
                                const tnio_basis *basis, int64_t *numbers, tnio_error **err) {
    SCOPED_SORTED(sorted);
    const tnio_leg *leg = tnio_chain_leg(self->states[which], index, TNIO_PHYSICAL);
    const int64_t *starts = tnio_leg_offsets(leg);
    TRY(sort_leg(self, which, leg, &sorted, err));
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        int64_t sector = self->physical == BY_ORDER ? i : sorted.order[i];
        for (int64_t state = starts[sector]; state < starts[sector + 1]; state++) {
            *numbers++ = tnio_basis_standard_index(basis, state);
        }
    }
    return TNIO_OK;
}

static tnio_status agrees_with_bases(const matching *self, int64_t index, const tnio_basis *of_a,
                                     const tnio_basis *of_b, bool *agrees, tnio_error **err) {
    SCOPED_ARRAY(int64_t, numbers);
    int64_t dim = tnio_basis_dim(of_a);
    TRY_ALLOCATE(numbers, 2 * dim, err);
    TRY(list_numbers(self, 0, index, of_a, numbers, err));
    TRY(list_numbers(self, 1, index, of_b, numbers + dim, err));
    *agrees = memcmp(numbers, numbers + dim, (size_t)dim * sizeof *numbers) == 0;
    return TNIO_OK;
}

/* Bases overrule charges. If both give the same order, charges are used, as they need no copy. */
static tnio_status consult_bases(matching *self, tnio_error **err) {
    int64_t unnamed = -1;
    int64_t disputed = -1;
    bool are_stated = true;
    for (int64_t i = 0; i < tnio_chain_num_sites(self->states[0]); i++) {
        SCOPED(basis, a);
        SCOPED(basis, b);
        bool agrees = true;
        TRY(shared_bases(self->states, i, &a, &b, err));
        if (a) {
            TRY(agrees_with_bases(self, i, a, b, &agrees, err));
        }
        unnamed = a ? unnamed : i;
        disputed = agrees ? disputed : i;
        for (int which = 0; which < 2; which++) {
            are_stated &=
                tnio_leg_basis(tnio_chain_leg(self->states[which], i, TNIO_PHYSICAL)) != NULL;
        }
    }
    if (unnamed >= 0 && disputed >= 0) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "they list the states of site %" PRId64 " in different orders, and do not name "
                    "the same states on site %" PRId64 "; give the order with the option basis",
                    disputed, unnamed);
    }
    if (unnamed < 0) {
        self->has_bases = are_stated;
        self->physical = self->physical == BY_CHARGE && disputed < 0 ? BY_CHARGE : BY_BASIS;
    }
    return TNIO_OK;
}

static void advise_of_conventions(const matching *self, tnio_job *job) {
    for (int64_t i = 0; i < self->num_charges; i++) {
        const tnio_symmetry *a = kind_of(self, 0, self->kinds[0][i]);
        const tnio_symmetry *b = kind_of(self, 1, self->kinds[1][i]);
        if (charge_name(a) && charge_name(b) && !same_name(a, b)) {
            SCOPED_BUFFER(text);
            buffer_printf(&text, "the charges \"%s\" and \"%s\" are taken to be the same",
                          charge_name(a), charge_name(b));
            tnio_job_advise(job, buffer_text(&text));
        }
    }
    if (self->is_reversed[0] != self->is_reversed[1]) {
        tnio_job_advise(job, "all physical legs of one state count negatively; that is taken as "
                             "the opposite convention for arrows, not as opposite charges");
    }
}

static tnio_status note_order(const matching *self, tnio_job *job, match_kind kind,
                              const char *what, tnio_error **err) {
    if (kind == BY_CHARGE_THEN_ORDER) {
        return job_note(job, err, "%s of equal charge are matched in stored order", what);
    }
    return kind <= BY_BASIS ? TNIO_OK
           : self->num_charges > 0
               ? job_note(job, err, "%s are matched in stored order, as their charges differ", what)
               : job_note(job, err,
                          "%s are matched in stored order, as no charge is known to be shared (the "
                          "symmetries are %s and %s)",
                          what, tnio_symmetry_name(tnio_chain_symmetry(self->states[0])),
                          tnio_symmetry_name(tnio_chain_symmetry(self->states[1])));
}

static tnio_status require_same_length(const tnio_chain *a, const tnio_chain *b, tnio_error **err) {
    return tnio_chain_num_sites(a) == tnio_chain_num_sites(b)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_MISMATCH, "they have %" PRId64 " and %" PRId64 " sites",
                      tnio_chain_num_sites(a), tnio_chain_num_sites(b));
}

tnio_status require_same_sectors(const tnio_chain *a, const tnio_chain *b, tnio_error **err) {
    matching self = {.states = {a, b}};
    TRY(require_same_length(a, b, err));
    pair_charges(&self);
    bool are_paired = !kind_of(&self, 0, self.num_charges) && !kind_of(&self, 1, self.num_charges);
    for (int64_t i = 0; i < self.num_charges; i++) {
        are_paired &= self.kinds[0][i] == self.kinds[1][i];
    }
    if (!are_paired) {
        return FAIL(err, TNIO_ERR_MISMATCH, "their symmetries %s and %s differ",
                    tnio_symmetry_name(tnio_chain_symmetry(a)),
                    tnio_symmetry_name(tnio_chain_symmetry(b)));
    }
    for (int64_t i = 0; i < tnio_chain_num_sites(a); i++) {
        const tnio_leg *of_a = tnio_chain_leg(a, i, TNIO_PHYSICAL);
        const tnio_leg *of_b = tnio_chain_leg(b, i, TNIO_PHYSICAL);
        bool are_alike = tnio_leg_dim(of_a) == tnio_leg_dim(of_b) &&
                         tnio_leg_is_dual(of_a) == tnio_leg_is_dual(of_b);
        match_kind kind = are_alike ? BY_CHARGE : BY_ORDER;
        TRY(compare_legs(&self, of_a, of_b, &kind, err));
        if (kind == BY_ORDER) {
            return FAIL(err, TNIO_ERR_MISMATCH, "the physical legs of site %" PRId64 " differ", i);
        }
    }
    return TNIO_OK;
}

tnio_status matching_start(matching *self, tnio_job *job, tnio_chain **a, tnio_chain **b,
                           tnio_error **err) {
    *self = (matching){.states = {*a, *b}, .is_reversed = {true, true}};
    int64_t length = tnio_chain_num_sites(*a);
    TRY(require_same_length(*a, *b, err));
    for (int which = 0; which < 2; which++) {
        for (int64_t i = 0; i < length; i++) {
            self->is_reversed[which] &=
                tnio_leg_sign(tnio_chain_leg(self->states[which], i, TNIO_PHYSICAL)) < 0;
        }
    }
    pair_charges(self);
    for (int64_t i = 0; i < length; i++) {
        TRY_AT(compare_sites(self, i, err), err, "site %" PRId64, i);
    }
    self->charges_agree = self->physical != BY_ORDER;
    TRY(consult_bases(self, err));
    for (int which = 0; self->physical == BY_BASIS && which < 2; which++) {
        TRY(order_by_basis(which ? b : a, err));
        self->states[which] = which ? *b : *a;
    }
    if (self->physical != BY_ORDER && !self->has_bases) {
        advise_of_conventions(self, job);
    }
    TRY(note_order(self, job, self->physical, "physical states", err));
    return note_order(self, job, self->others, "indices of extra legs and open edges", err);
}

const char *matching_name(const matching *self) {
    static const char *const names[] = {"charge", "basis", "charge_then_order", "order"};
    return names[max_i64(self->physical, self->others)];
}

tnio_status matching_read(const matching *self, const algebra *with, int which, int64_t index,
                          slices *out, int64_t *exponent, tnio_error **err) {
    const tnio_chain *state = self->states[which];
    site_axes axes = axes_of_site(state, index, true);
    int64_t count = 0;
    for (int64_t i = 0; i < axes.num_open; i++) {
        count += tnio_leg_num_sectors(leg_at(self, which, index, axes.open[i]));
    }
    SCOPED_ARRAY(int64_t, starts);
    TRY_ALLOCATE(starts, count, err);
    for (int64_t i = 0, used = 0; i < axes.num_open; i++) {
        bool is_physical = tnio_chain_roles(state, index)[axes.open[i]] == TNIO_PHYSICAL;
        match_kind kind = is_physical ? self->physical : self->others;
        /* Non-Abelian edges are equal, and read_scaled_site needs them as they are stored. */
        bool stays = !is_physical && !tnio_symmetry_is_abelian(tnio_chain_symmetry(state));
        if (stays || kind == BY_ORDER || kind == BY_BASIS || self->num_charges == 0) {
            continue;
        }
        SCOPED_SORTED(sorted);
        TRY(sort_leg(self, which, leg_at(self, which, index, axes.open[i]), &sorted, err));
        for (int64_t k = 0, next = 0; k < tnio_leg_num_sectors(sorted.leg); k++) {
            starts[used + sorted.order[k]] = next;
            next += tnio_leg_dims(sorted.leg)[sorted.order[k]];
        }
        axes.starts[i] = starts + used;
        used += tnio_leg_num_sectors(sorted.leg);
    }
    return read_scaled_site(with, state, index, &axes, out, exponent, err);
}
