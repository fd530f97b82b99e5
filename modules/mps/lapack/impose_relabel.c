/* New Abelian labels for a state whose blocks conserve the new charges already. */
#include "modules/mps/lapack/impose.h"

/* The new tree labels of a bond's sectors. One that no block links to the right edge adds nothing
 * to the state, and has none. */
typedef struct bond_labels {
    int64_t *labels;
    bool *is_linked;
} bond_labels;

typedef struct relabelling {
    const imposing *task;
    int64_t width;
    bond_labels *bonds;
    bool conserves;
} relabelling;

static void relabelling_clear(relabelling *self) {
    for (int64_t i = 0; self->bonds && i <= self->task->length; i++) {
        free(self->bonds[i].labels);
        free(self->bonds[i].is_linked);
    }
    free(self->bonds);
}

static tnio_status start_bond(const relabelling *self, const tnio_leg *leg, bond_labels *out,
                              tnio_error **err) {
    TRY_ALLOCATE(out->labels, tnio_leg_num_sectors(leg) * self->width, err);
    TRY_ALLOCATE(out->is_linked, tnio_leg_num_sectors(leg), err);
    for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
        TRY(tnio_sector_unit(self->task->symmetry, out->labels + i * self->width, err));
    }
    return TNIO_OK;
}

static tnio_status label_left_bond(relabelling *self, int64_t index, tnio_error **err) {
    const tnio_tensor *site = tnio_chain_site(self->task->state, index);
    const local_space *space = &self->task->spaces[index];
    const int64_t *offsets = tnio_leg_offsets(old_leg(self->task, index));
    bond_labels *left = &self->bonds[index];
    const bond_labels *right = left + 1;
    TRY(start_bond(self, tnio_tensor_leg(site, 0), left, err));
    TRY(tnio_tensor_check_plugins(site, err));
    for (int64_t block = 0; block < tnio_tensor_num_blocks(site); block++) {
        const int64_t *key = tnio_tensor_keys(site) + 3 * block;
        int64_t *known = left->labels + key[0] * self->width;
        for (int64_t state = offsets[key[1]]; state < offsets[key[1] + 1]; state++) {
            int64_t label[TNIO_MAX_LABEL_WIDTH];
            self->conserves &= space->states[state].sector == space->states[offsets[key[1]]].sector;
            if (!right->is_linked[key[2]]) {
                continue;
            }
            tnio_sector_dual(self->task->symmetry,
                             label_at(space->leg, space->states[state].sector), label, err);
            TRY(tnio_sector_add(self->task->symmetry, label, right->labels + key[2] * self->width,
                                label, err));
            self->conserves &=
                !left->is_linked[key[0]] || compare_integers(known, label, self->width) == 0;
            memcpy(known, label, (size_t)self->width * sizeof *label);
            left->is_linked[key[0]] = true;
        }
    }
    return TNIO_OK;
}

/* The new site has a sector for each old physical index, in the new order. */
typedef struct renamed {
    tnio_tensor *old;     /* row-major */
    local_state places[]; /* for each such sector, the old one and the place in it */
} renamed;

static void release_renamed(void *state) {
    tnio_tensor_free(((renamed *)state)->old);
    free(state);
}

static tnio_status read_renamed(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    (void)offset, (void)size;
    const renamed *self = state;
    SCOPED(tensor, fetched);
    TRY(tnio_tensor_fetch(self->old, &fetched, err));
    for (int64_t i = 0; i < tnio_tensor_num_blocks(tensor); i++) {
        const int64_t *key = tnio_tensor_keys(tensor) + 3 * i;
        local_state place = self->places[key[1]];
        int64_t shape[3] = {0};
        int64_t start = 0;
        int64_t block = 0;
        const char *numbers = NULL;
        tnio_tensor_block(tensor, i, NULL, NULL, &start, NULL, err);
        tnio_tensor_find_block(fetched, (int64_t[]){key[0], place.sector, key[2]}, &block, err);
        tnio_tensor_block(fetched, block, NULL, shape, NULL, NULL, err);
        TRY(tnio_tensor_view_block(fetched, block, 0, (const void **)&numbers, err));
        int64_t length = shape[2] * tnio_tensor_scalar_size(tensor);
        for (int64_t row = 0; row < shape[0]; row++) {
            memcpy((char *)data + start + row * length,
                   numbers + (row * shape[1] + place.copy) * length, (size_t)length);
        }
    }
    return TNIO_OK;
}

static int64_t new_index(const local_space *space, int64_t state) {
    return tnio_leg_offsets(space->leg)[space->states[state].sector] + space->states[state].copy;
}

static tnio_status split_physical_leg(const relabelling *self, int64_t index, renamed *source,
                                      tnio_leg **out, tnio_error **err) {
    const local_space *space = &self->task->spaces[index];
    const tnio_leg *old = old_leg(self->task, index);
    SCOPED_ARRAY(int64_t, labels);
    SCOPED_ARRAY(int64_t, dims);
    TRY_ALLOCATE(labels, tnio_leg_dim(old) * self->width, err);
    TRY_ALLOCATE(dims, tnio_leg_dim(old), err);
    for (int64_t state = 0, sector = 0; state < tnio_leg_dim(old); state++) {
        sector += state == tnio_leg_offsets(old)[sector + 1];
        int64_t at = new_index(space, state);
        source->places[at] = (local_state){sector, state - tnio_leg_offsets(old)[sector], 0};
        memcpy(labels + at * self->width, label_at(space->leg, space->states[state].sector),
               (size_t)self->width * sizeof *labels);
        dims[at] = 1;
    }
    TRY(tnio_leg_new(self->task->symmetry, TNIO_OUT, tnio_leg_dim(old), labels, dims, out, err));
    return tnio_leg_set_basis(*out, tnio_leg_basis(space->leg), err);
}

static tnio_status new_bond(const relabelling *self, int64_t index, int32_t role, tnio_leg **out,
                            tnio_error **err) {
    const tnio_leg *old = tnio_chain_leg(self->task->state, index, role);
    const int64_t *labels = self->bonds[index + (role == TNIO_RIGHT)].labels;
    return index == 0 && role == TNIO_LEFT
               ? new_left_edge(self->task->symmetry, labels, out, err)
               : tnio_leg_new(self->task->symmetry, role == TNIO_LEFT ? TNIO_OUT : TNIO_IN,
                              tnio_leg_num_sectors(old), labels, tnio_leg_dims(old), out, err);
}

static tnio_status add_site(const relabelling *self, int64_t index, tnio_chain *chain,
                            bool *keeps_form, tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader,
                                       .flags = TNIO_READER_WHOLE,
                                       .read = read_renamed,
                                       .release = release_renamed};
    tnio_tensor *old = tnio_chain_site(self->task->state, index);
    const int64_t *offsets = tnio_leg_offsets(old_leg(self->task, index));
    SCOPED_BUFFER(keys);
    for (int64_t block = 0; block < tnio_tensor_num_blocks(old); block++) {
        const int64_t *key = tnio_tensor_keys(old) + 3 * block;
        bool is_linked = self->bonds[index + 1].is_linked[key[2]];
        *keeps_form &= is_linked;
        for (int64_t state = offsets[key[1]]; is_linked && state < offsets[key[1] + 1]; state++) {
            int64_t own[] = {key[0], new_index(&self->task->spaces[index], state), key[2]};
            TRY_MEMORY(buffer_append(&keys, own, sizeof own), err);
        }
    }
    SCOPED_ARRAY(renamed, source);
    SCOPED_LEGS(legs);
    SCOPED(tensor, site);
    source = calloc(1, sizeof *source +
                           (size_t)tnio_leg_dim(old_leg(self->task, index)) * sizeof(local_state));
    TRY_MEMORY(source && leg_list_allocate(&legs, 3), err);
    TRY(new_bond(self, index, TNIO_LEFT, &legs.items[0], err));
    TRY(split_physical_leg(self, index, source, &legs.items[1], err));
    TRY(new_bond(self, index, TNIO_RIGHT, &legs.items[2], err));
    TRY(tnio_tensor_new_sparse(self->task->symmetry, tnio_tensor_scalar(old), TNIO_ROW_MAJOR, 3,
                               legs.items, NULL, BUFFER_COUNT(&keys, int64_t) / 3, keys.data, &site,
                               err));
    source->old = tnio_tensor_retain(old);
    TRY(tnio_tensor_set_reader(site, &reader, TAKE(source), err));
    return tnio_chain_add_site(chain, site, NULL, err);
}

tnio_status relabel_state(const imposing *self, tnio_chain **out, tnio_error **err) {
    __attribute__((cleanup(relabelling_clear))) relabelling work = {
        .task = self, .width = tnio_symmetry_width(self->symmetry), .conserves = true};
    TRY_ALLOCATE(work.bonds, self->length + 1, err);
    TRY(start_bond(&work, tnio_chain_leg(self->state, self->length - 1, TNIO_RIGHT),
                   &work.bonds[self->length], err));
    work.bonds[self->length].is_linked[0] = true;
    for (int64_t i = self->length - 1; work.conserves && i >= 0; i--) {
        TRY(label_left_bond(&work, i, err));
    }
    if (!work.conserves) {
        return TNIO_OK;
    }
    SCOPED(chain, chain);
    bool keeps_form = true;
    TRY(tnio_chain_new(self->symmetry, TNIO_MPS, TNIO_FINITE, &chain, err));
    for (int64_t i = 0; i < self->length; i++) {
        TRY(add_site(&work, i, chain, &keeps_form, err));
    }
    int64_t a = 0;
    int64_t b = 0;
    int32_t form = tnio_chain_form(self->state, &a, &b);
    if (keeps_form) {
        TRY(tnio_chain_set_form(chain, form, a, b, err));
    }
    scaled prefactor = prefactor_of(self->state);
    TRY(tnio_chain_set_scaled_prefactor(chain, creal(prefactor.value), cimag(prefactor.value),
                                        prefactor.exponent, err));
    *out = TAKE(chain);
    return TNIO_OK;
}
