/* What the new symmetry cannot say about the state: charges, bases and attributes. */
#include "modules/mps/lapack/impose.h"

/* The new physical legs alone, in sites without blocks. */
static tnio_status bare_chain(const imposing *self, tnio_chain **out, tnio_error **err) {
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    SCOPED(leg, left);
    SCOPED(leg, right);
    TRY(tnio_sector_unit(self->symmetry, unit, err));
    TRY(tnio_leg_new(self->symmetry, TNIO_OUT, 1, unit, &(int64_t){1}, &left, err));
    TRY(tnio_leg_new(self->symmetry, TNIO_IN, 1, unit, &(int64_t){1}, &right, err));
    TRY(tnio_chain_new(self->symmetry, TNIO_MPS, TNIO_FINITE, out, err));
    for (int64_t i = 0; i < self->length; i++) {
        SCOPED(tensor, site);
        TRY(tnio_tensor_new_sparse(self->symmetry, "f64", TNIO_ROW_MAJOR, 3,
                                   (tnio_leg *[]){left, self->spaces[i].leg, right}, NULL, 0, NULL,
                                   &site, err));
        TRY(tnio_tensor_allocate(site, &(void *){NULL}, err));
        TRY(tnio_chain_add_site(*out, site, NULL, err));
    }
    return TNIO_OK;
}

static tnio_status find_bases_again(imposing *self, tnio_error **err) {
    static const tnio_capabilities abelian = {
        .struct_size = sizeof abelian,
        .holds = ~(uint32_t)(TNIO_HOLDS_NON_ABELIAN | TNIO_HOLDS_FERMIONIC)};
    SCOPED(chain, bare);
    SCOPED(chain, restricted);
    TRY(bare_chain(self, &bare, err));
    TRY(tnio_chain_fit(bare, &abelian, NULL, &restricted, err));
    for (int64_t i = 0; i < self->length; i++) {
        self->spaces[i].found =
            tnio_basis_retain(tnio_leg_basis(tnio_chain_leg(restricted, i, TNIO_PHYSICAL)));
    }
    return TNIO_OK;
}

static bool is_fermionic_site(const imposing *self, int64_t index) {
    const tnio_leg *leg = old_leg(self, index);
    bool found = holds_fermions(self->spaces[index].basis);
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        found |= marked_parity(tnio_leg_symmetry(leg), label_at(leg, i)) == 1;
    }
    return found;
}

static tnio_status fail_fermions(const imposing *self, int64_t index, tnio_error **err) {
    const tnio_symmetry *old = tnio_chain_symmetry(self->state);
    bool lacks_number = false;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(old); i++) {
        lacks_number |= symmetry_modulus(tnio_symmetry_kind(old, i)) == 0 &&
                        tnio_leg_charge_counts(old_leg(self, index), self->spaces[index].basis,
                                               i) == TNIO_COUNTS_QUANTA;
    }
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(self->symmetry, i);
        lacks_number &= !is_plain(kind) || symmetry_modulus(kind) != 0;
    }
    return FAIL(
        err, TNIO_ERR_UNSUPPORTED,
        "site %" PRId64
        " holds fermions, which the result could no longer say; did you mean \"fZ2 x %s%s\"?",
        index, lacks_number ? "U1 x " : "", tnio_symmetry_name(self->symmetry));
}

tnio_status check_sites(imposing *self, tnio_error **err) {
    TRY(find_bases_again(self, err));
    bool is_marked = marks_fermions(tnio_coupler_subgroup(self->coupler));
    for (int64_t i = 0; !is_marked && i < self->length; i++) {
        if (is_fermionic_site(self, i) && !holds_fermions(self->spaces[i].found)) {
            return fail_fermions(self, i, err);
        }
    }
    return TNIO_OK;
}

/* The changes of charge that moves within sites can make, as rows: the new charges, then the old.
 * Euclid's algorithm brings them to echelon form. A row without new charges is then a change that
 * the new symmetry allows, and any old charge in it is no longer conserved. */
typedef struct changes {
    const tnio_symmetry *old;
    int64_t num_new, width;
    int64_t *pivots; /* a row for each new column */
    bool is_dropped[TNIO_MAX_LABEL_WIDTH];
} changes;

static void changes_clear(changes *self) {
    free(self->pivots);
}

/* Wraps around, which labels of any use are far from. */
static int64_t subtract_multiple(int64_t a, int64_t factor, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)factor * (uint64_t)b);
}

static void add_change(changes *self, int64_t *row) {
    for (int64_t column = 0; column < self->num_new; column++) {
        int64_t *pivot = self->pivots + column * self->width;
        while (row[column] != 0) {
            int64_t factor = row[column] == -1 ? subtract_multiple(0, 1, pivot[column])
                                               : pivot[column] / row[column];
            for (int64_t i = column; i < self->width; i++) {
                int64_t rest = subtract_multiple(pivot[i], factor, row[i]);
                pivot[i] = row[i];
                row[i] = rest;
            }
        }
    }
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->old); i++) {
        int64_t modulus = symmetry_modulus(tnio_symmetry_kind(self->old, i));
        for (int64_t k = label_start(self->old, i); k < label_start(self->old, i + 1); k++) {
            int64_t change = row[self->num_new + k];
            self->is_dropped[i] |= (modulus > 0 ? change % modulus : change) != 0;
        }
    }
}

static void add_site_changes(changes *self, const local_space *space, const tnio_leg *leg) {
    for (int64_t state = 0, sector = 0; state < tnio_leg_dim(leg); state++) {
        int64_t row[2 * TNIO_MAX_LABEL_WIDTH] = {0};
        sector += state == tnio_leg_offsets(leg)[sector + 1];
        for (int64_t i = 0; i < self->num_new; i++) {
            row[i] =
                subtract_multiple(space->weights[state * self->num_new + i], 1, space->weights[i]);
        }
        for (int64_t i = 0; i < self->width - self->num_new; i++) {
            row[self->num_new + i] =
                subtract_multiple(label_at(leg, sector)[i], 1, label_at(leg, 0)[i]);
        }
        add_change(self, row);
    }
}

static tnio_status note_charge(const imposing *self, int64_t charge, tnio_error **err) {
    const tnio_symmetry *kind = tnio_symmetry_kind(tnio_chain_symmetry(self->state), charge);
    const char *name = charge_name(kind);
    return job_note(self->job, err,
                    "its charge %" PRId64 " (%s%s) is dropped, as %s does not conserve it", charge,
                    name && *name ? name : tnio_symmetry_name(kind),
                    tnio_symmetry_counts_fermions(kind) ? ", which counts fermions" : "",
                    tnio_symmetry_name(self->symmetry));
}

static tnio_status note_charges(const imposing *self, tnio_error **err) {
    const tnio_symmetry *subgroup = tnio_coupler_subgroup(self->coupler);
    __attribute__((cleanup(changes_clear))) changes all = {
        .old = tnio_chain_symmetry(self->state), .num_new = tnio_symmetry_width(subgroup)};
    all.width = all.num_new + tnio_symmetry_width(all.old);
    TRY_ALLOCATE(all.pivots, all.num_new * all.width, err);
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(subgroup); i++) {
        int64_t row[2 * TNIO_MAX_LABEL_WIDTH] = {0};
        row[label_start(subgroup, i)] =
            max_i64(symmetry_modulus(tnio_symmetry_kind(subgroup, i)), 0);
        add_change(&all, row);
    }
    for (int64_t i = 0; i < self->length; i++) {
        add_site_changes(&all, &self->spaces[i], old_leg(self, i));
    }
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(all.old); i++) {
        if (all.is_dropped[i]) {
            TRY(note_charge(self, i, err));
        }
    }
    return TNIO_OK;
}

/* Gives the old state at each index of the new leg's full array. */
static tnio_status list_new_order(const imposing *self, const local_space *space, int64_t dim,
                                  int64_t *out, tnio_error **err) {
    for (int64_t sector = 0, start = 0; sector < tnio_leg_num_sectors(space->leg); sector++) {
        const int64_t *weights = NULL;
        int64_t members = 0;
        TRY(tnio_coupler_weights(self->coupler, label_at(space->leg, sector), &members, &weights,
                                 err));
        for (int64_t i = 0; i < dim; i++) {
            if (space->states[i].sector == sector) {
                out[start + space->states[i].copy * members + space->states[i].member] = i;
            }
        }
        start += tnio_leg_dims(space->leg)[sector] * members;
    }
    return TNIO_OK;
}

/* Leaves `out` empty if a restriction finds the site's basis again, or if it has none and its
 * states stay in order. */
static tnio_status describe_lost_basis(const imposing *self, int64_t index, buffer *out,
                                       tnio_error **err) {
    const local_space *space = &self->spaces[index];
    const tnio_leg *leg = old_leg(self, index);
    const tnio_basis *basis = tnio_leg_basis(leg) ? tnio_leg_basis(leg) : space->basis;
    SCOPED_ARRAY(int64_t, order);
    TRY_ALLOCATE(order, tnio_leg_dim(leg), err);
    TRY(list_new_order(self, space, tnio_leg_dim(leg), order, err));
    bool is_kept = !basis || (space->found &&
                              same_text(tnio_basis_kind(basis), tnio_basis_kind(space->found)));
    for (int64_t i = 0; is_kept && i < tnio_leg_dim(leg); i++) {
        is_kept =
            basis ? same_text(tnio_basis_state(basis, order[i]), tnio_basis_state(space->found, i))
                  : order[i] == i;
    }
    if (!is_kept) {
        buffer_append_text(
            out, basis
                     ? "lose their basis, which the new charges do not imply; their states are now "
                     : "have their states in the new order ");
        append_states(basis, order, tnio_leg_dim(leg), out);
    }
    TRY_MEMORY(!out->failed, err);
    return TNIO_OK;
}

static tnio_status note_bases(const imposing *self, tnio_error **err) {
    SCOPED(value, noted);
    TRY(tnio_value_new(&noted, err));
    TRY(tnio_value_set_map(noted, err));
    for (int64_t i = 0; i < self->length; i++) {
        SCOPED_BUFFER(text);
        TRY(describe_lost_basis(self, i, &text, err));
        if (text.size > 0 && !tnio_value_get(noted, text.data)) {
            TRY(put_int(noted, text.data, i, err));
            TRY(job_note(self->job, err, "site %" PRId64 " and its like %s", i,
                         buffer_text(&text)));
        }
    }
    return TNIO_OK;
}

/* Whether the new sites lack attributes that someone would miss. */
static bool loses_attributes(const tnio_chain *chain) {
    tnio_context *ctx = tnio_symmetry_context(tnio_chain_symmetry(chain));
    bool found = false;
    for (int64_t i = 0; !found && i < tnio_chain_num_sites(chain); i++) {
        const tnio_tensor *site = tnio_chain_site(chain, i);
        found = tnio_attributes_matter(ctx, tnio_tensor_attributes(site), NULL);
        for (int64_t axis = 0; !found && axis < tnio_tensor_rank(site); axis++) {
            found =
                tnio_attributes_matter(ctx, tnio_leg_attributes(tnio_tensor_leg(site, axis)), NULL);
        }
    }
    return found;
}

tnio_status note_losses(const imposing *self, const tnio_chain *source, tnio_error **err) {
    TRY(note_charges(self, err));
    TRY(note_bases(self, err));
    return loses_attributes(source) ? tnio_job_note(self->job,
                                                    "the attributes of the sites are dropped, as "
                                                    "they may describe the old charges",
                                                    err)
                                    : TNIO_OK;
}
