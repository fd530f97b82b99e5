/* The parts of the step that gives a state another symmetry.
 *
 * The state is finite and has no weights. Its sites are (left out, physical out, right in), and its
 * edges have dimension 1. */
#pragma once

#include "modules/mps/state.h"

/* What the states of one physical leg are to the new symmetry. */
typedef struct local_state {
    int64_t sector, copy; /* of the new leg, and the place in that sector */
    int64_t member;
} local_state;

typedef struct local_space {
    tnio_basis *basis; /* of the old leg; may be NULL */
    int64_t *weights;  /* a label of the subgroup for each old index */
    local_state *states;
    tnio_leg *leg;     /* the new one */
    tnio_basis *found; /* what a restriction of it knows; may be NULL */
    bool may_split;    /* a multiplet has the weights of several smaller ones */
} local_space;

/* What a charge of the new symmetry's subgroup is. */
typedef struct new_charge {
    int64_t source;   /* the old charge that it repeats, or -1 */
    const char *name; /* borrowed; may be NULL */
    bool is_marked;   /* as counting fermions */
} new_charge;

/* It owns all but the job. */
typedef struct imposing {
    tnio_job *job;
    tnio_chain *state;
    int64_t length;
    tnio_symmetry *symmetry;
    tnio_coupler *coupler;
    int64_t *owners;     /* for each charge of the subgroup, the kind of the symmetry that has it */
    new_charge *charges; /* for each as well */
    buffer sectors;      /* the labels that the option "multiplets" lists */
    local_space *spaces;
} imposing;

static inline tnio_leg *old_leg(const imposing *self, int64_t index) {
    return tnio_chain_leg(self->state, index, TNIO_PHYSICAL);
}

static inline const int64_t *label_at(const tnio_leg *leg, int64_t sector) {
    return tnio_leg_labels(leg) + sector * tnio_symmetry_width(tnio_leg_symmetry(leg));
}

/* Abelian and bosonic. */
static inline bool is_plain(const tnio_symmetry *symmetry) {
    return tnio_symmetry_is_abelian(symmetry) && !tnio_symmetry_is_fermionic(symmetry);
}

static inline const char *charge_name(const tnio_symmetry *kind) {
    return tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME);
}

/* The parity of the charges that count fermions, or -1 if there are none. */
static inline int64_t marked_parity(const tnio_symmetry *symmetry, const int64_t *label) {
    int64_t parity = -1;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        if (tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i))) {
            parity = max_i64(parity, 0) ^ (label[label_start(symmetry, i)] & 1);
        }
    }
    return parity;
}

static inline bool marks_fermions(const tnio_symmetry *symmetry) {
    return marked_parity(symmetry, (const int64_t[TNIO_MAX_LABEL_WIDTH]){0}) >= 0;
}

static inline bool is_site_of(const tnio_basis *basis, const char *const *kinds) {
    return basis && is_one_of(tnio_basis_kind(basis), kinds);
}

#define SITE_IS(basis, ...) is_site_of(basis, (const char *const[]){__VA_ARGS__, NULL})

static inline bool holds_fermions(const tnio_basis *basis) {
    return SITE_IS(basis, "fermion", "electron", "tj");
}

static inline bool is_built_in(const tnio_basis *basis) {
    return holds_fermions(basis) || SITE_IS(basis, "spin", "boson", "qubit", "clock");
}

/* Gives the next item of an option's list, which semicolons divide, without the blanks around it.
 * `*rest` becomes NULL after the last. */
tnio_status next_item(const char **rest, char **out, tnio_error **err);

/* Such as "spin (up, down)", or the indices if `basis` is NULL. `order` may be NULL. */
void append_states(const tnio_basis *basis, const int64_t *order, int64_t dim, buffer *out);

/* Fills the basis of every space. If the symmetry `has_spin` a qubit is a spin, and if it
 * `wants_spins` so is a site that may be one. */
tnio_status find_bases(imposing *self, bool has_spin, bool wants_spins, tnio_error **err);
/* Refuses dense electrons whose numbers show another order than the one that was assumed. */
tnio_status check_assumed_order(const imposing *self, tnio_error **err);
/* Finds the bases, and fills the charges and the weights of every space. */
tnio_status weigh_states(imposing *self, tnio_error **err);
/* Then fills the states and the leg of one. */
tnio_status find_multiplets(imposing *self, int64_t index, tnio_error **err);
/* Then fills what is found of each, and refuses if that would hide fermions. */
tnio_status check_sites(imposing *self, tnio_error **err);
/* Notes the charges, bases and attributes of `source` that the result lacks. */
tnio_status note_losses(const imposing *self, const tnio_chain *source, tnio_error **err);

/* tenet contracts two states only if their edges agree. Those that start from MPS.random, as
 * its non-Abelian ones do, have a plain left edge. But only for SU(2) does the edge's flag leave
 * the phase of every member as it is. */
static inline bool has_plain_edge(const tnio_symmetry *symmetry) {
    bool is_plain = !tnio_symmetry_is_abelian(symmetry);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        is_plain &= tnio_symmetry_is_abelian(kind) || same_text(tnio_symmetry_id(kind), "tnio.su2");
    }
    return is_plain;
}

/* The left edge whose tree label is `label`. Unless it is plain, it is dual if it is charged. */
static inline tnio_status new_left_edge(tnio_symmetry *symmetry, const int64_t *label,
                                        tnio_leg **out, tnio_error **err) {
    int64_t total[TNIO_MAX_LABEL_WIDTH];
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    tnio_sector_dual(symmetry, label, total, err);
    TRY(tnio_sector_unit(symmetry, unit, err));
    bool is_dual = !has_plain_edge(symmetry) && tnio_sector_compare(symmetry, total, unit) != 0;
    return tnio_leg_new(symmetry, is_dual ? TNIO_OUT | TNIO_DUAL : TNIO_OUT, 1,
                        is_dual ? total : label, &(int64_t){1}, out, err);
}

/* For an Abelian symmetry: the same numbers under new labels, read when they are asked for. `*out`
 * stays NULL if the old blocks do not conserve the new charges. */
tnio_status relabel_state(const imposing *self, tnio_chain **out, tnio_error **err);

typedef struct projection {
    tnio_chain *chain; /* with the norm and the phase of the state */
    double log_kept;   /* the natural logarithm of the weight that it keeps */
    int64_t member;    /* of the total sector that the state was, or -1 for a superposition */
} projection;

/* Projects onto the total sector of the largest weight. A lost weight up to `tolerance` is taken
 * for noise. The caller frees the chain. */
tnio_status project_state(const imposing *self, double tolerance, projection *out,
                          tnio_error **err);
