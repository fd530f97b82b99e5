/* Gives a chain other charges. The states of the sites say what they are on the physical legs, and
 * the blocks carry them from the right edge to every bond. So the old units never matter. */
#include "plugins/formats/hdf5/yastn/yastn.h"

/* After the charges come the parities of the up and of the down electrons. */
enum { UPS = 3, DOWNS, NUM_COUNTS };

/* What a physical sector holds, or all sites to the right of a bond's sector. */
typedef struct content {
    int64_t counts[NUM_COUNTS];
    bool is_known;
} content;

typedef struct recharging {
    const tnio_chain *chain;
    const yastn_site *target;
    bool exchanges;
    int64_t moduli[NUM_COUNTS];
    tnio_symmetry *symmetry;
    content **bonds; /* for each bond, one for each sector */
} recharging;

static void recharging_clear(recharging *self) {
    for (int64_t i = 0; self->bonds && i <= tnio_chain_num_sites(self->chain); i++) {
        free(self->bonds[i]);
    }
    free(self->bonds);
    tnio_symmetry_free(self->symmetry);
}

static content content_of_state(const recharging *self, const tnio_leg *leg, int64_t index) {
    int64_t number = tnio_basis_standard_index(tnio_leg_basis(leg), index);
    content found = {.is_known = true};
    memcpy(found.counts, self->target->labels[number], sizeof self->target->labels[number]);
    /* The standard order is empty, up, down, full. */
    found.counts[UPS] = self->exchanges ? number % 2 : 0;
    found.counts[DOWNS] = self->exchanges ? number / 2 : 0;
    return found;
}

static content content_of_sector(const recharging *self, const tnio_leg *leg, int64_t sector) {
    return content_of_state(self, leg, tnio_leg_offsets(leg)[sector]);
}

static tnio_status require_equal(const recharging *self, const content *a, const content *b,
                                 tnio_error **err) {
    return compare_integers(a->counts, b->counts, NUM_COUNTS) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED, "its blocks do not conserve the %s charges of %s",
                      yastn_spell(&self->target->symmetry).text, self->target->name);
}

static tnio_status check_sectors(const recharging *self, const tnio_leg *leg, tnio_error **err) {
    for (int64_t sector = 0; sector < tnio_leg_num_sectors(leg); sector++) {
        content first = content_of_sector(self, leg, sector);
        for (int64_t i = 1; i < tnio_leg_dims(leg)[sector]; i++) {
            content other = content_of_state(self, leg, tnio_leg_offsets(leg)[sector] + i);
            TRY(require_equal(self, &first, &other, err));
        }
    }
    return TNIO_OK;
}

/* The content of a block's sector on the leg with this role. */
static content content_at(const recharging *self, int64_t index, const int64_t *key, int32_t role) {
    int64_t axis = tnio_chain_axis(self->chain, index, role);
    if (axis < 0) {
        return (content){.is_known = true};
    }
    return role == TNIO_LEFT || role == TNIO_RIGHT
               ? self->bonds[index + (role == TNIO_RIGHT)][key[axis]]
               : content_of_sector(self, tnio_chain_leg(self->chain, index, role), key[axis]);
}

/* Finds the contents of a site's left bond. A sector from which no block leads to the right edge
 * stays unknown, and adds nothing to the state. */
static tnio_status cross_site(recharging *self, int64_t index, tnio_error **err) {
    const tnio_chain *chain = self->chain;
    const tnio_tensor *site = tnio_chain_site(chain, index);
    int32_t signs[] = {tnio_leg_sign(tnio_chain_leg(chain, index, TNIO_PHYSICAL)),
                       tnio_leg_sign(tnio_chain_leg(chain, index, TNIO_PHYSICAL_IN))};
    TRY(check_sectors(self, tnio_chain_leg(chain, index, TNIO_PHYSICAL), err));
    TRY(check_sectors(self, tnio_chain_leg(chain, index, TNIO_PHYSICAL_IN), err));
    TRY_ALLOCATE(self->bonds[index], tnio_leg_num_sectors(tnio_chain_leg(chain, index, TNIO_LEFT)),
                 err);
    for (int64_t block = 0; block < tnio_tensor_num_blocks(site); block++) {
        const int64_t *key = tnio_tensor_keys(site) + block * tnio_tensor_key_width(site);
        content sum = content_at(self, index, key, TNIO_RIGHT);
        content output = content_at(self, index, key, TNIO_PHYSICAL);
        content input = content_at(self, index, key, TNIO_PHYSICAL_IN);
        content *left = &self->bonds[index][key[tnio_chain_axis(chain, index, TNIO_LEFT)]];
        for (int64_t i = 0; i < NUM_COUNTS; i++) {
            sum.counts[i] = yastn_reduce(sum.counts[i] + signs[0] * output.counts[i] +
                                             signs[1] * input.counts[i],
                                         self->moduli[i]);
        }
        if (sum.is_known && left->is_known) {
            TRY(require_equal(self, left, &sum, err));
        } else if (sum.is_known) {
            *left = sum;
        }
    }
    return TNIO_OK;
}

static tnio_status build_leg(const recharging *self, int64_t index, int64_t axis, tnio_leg **out,
                             tnio_error **err) {
    const tnio_leg *old = tnio_tensor_leg(tnio_chain_site(self->chain, index), axis);
    int32_t role = tnio_chain_roles(self->chain, index)[axis];
    bool is_bond = role == TNIO_LEFT || role == TNIO_RIGHT;
    /* The left bond takes away what the physical legs and the right bond bring. */
    int64_t sign = !is_bond ? 1 : role == TNIO_LEFT ? -tnio_leg_sign(old) : tnio_leg_sign(old);
    SCOPED_BUFFER(space);
    for (int64_t sector = 0; sector < tnio_leg_num_sectors(old); sector++) {
        content held = is_bond ? self->bonds[index + (role == TNIO_RIGHT)][sector]
                               : content_of_sector(self, old, sector);
        for (int64_t i = 0; i < NUM_COUNTS; i++) {
            held.counts[i] = yastn_reduce(sign * held.counts[i], self->moduli[i]);
        }
        TRY(yastn_add_sector(&space, self->target->symmetry.width, held.counts,
                             tnio_leg_dims(old)[sector], err));
    }
    TRY(yastn_build_leg(self->symmetry, tnio_leg_sign(old), &space, out, err));
    int64_t numbers[YASTN_MAX_STATES];
    for (int64_t i = 0; i < self->target->dim; i++) {
        numbers[i] = tnio_basis_standard_index(tnio_leg_basis(old), i);
    }
    return is_bond ? TNIO_OK : yastn_set_basis(self->target, numbers, *out, err);
}

/* The two conventions differ by -1 for each down electron that lies left of an up one. An operator
 * has that sign for its outputs and for its inputs, and its bonds know only their difference. */
static bool is_negated(const recharging *self, int64_t index, const int64_t *key) {
    int64_t downs_before =
        self->bonds[0]->counts[DOWNS] + content_at(self, index, key, TNIO_LEFT).counts[DOWNS];
    int64_t ups_after = content_at(self, index, key, TNIO_RIGHT).counts[UPS];
    return (content_at(self, index, key, TNIO_PHYSICAL).counts[UPS] * downs_before +
            content_at(self, index, key, TNIO_PHYSICAL_IN).counts[DOWNS] * ups_after) %
               2 !=
           0;
}

static tnio_status build_site(const recharging *self, int64_t index, tnio_tensor **out,
                              tnio_error **err) {
    tnio_tensor *old = tnio_chain_site(self->chain, index);
    int64_t rank = tnio_tensor_rank(old);
    SCOPED_LEGS(legs);
    SCOPED_BUFFER(keys);
    SCOPED_GATHERING(how);
    if (self->exchanges && !strchr("fc", *tnio_tensor_scalar(old))) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the signs of %s numbers cannot be changed",
                    tnio_tensor_scalar(old));
    }
    TRY_MEMORY(leg_list_allocate(&legs, rank), err);
    for (int64_t axis = 0; axis < rank; axis++) {
        TRY(build_leg(self, index, axis, &legs.items[axis], err));
    }
    for (int64_t block = 0; block < tnio_tensor_num_blocks(old); block++) {
        const int64_t *key = NULL;
        int64_t offset = 0;
        TRY(tnio_tensor_block(old, block, &key, NULL, &offset, NULL, err));
        if (content_at(self, index, key, TNIO_RIGHT).is_known) {
            yastn_piece piece = {.start = offset / tnio_tensor_scalar_size(old),
                                 .is_negated = is_negated(self, index, key)};
            buffer_append(&keys, key, rank * (int64_t)sizeof *key);
            buffer_append(&how.pieces, &piece, sizeof piece);
        }
    }
    TRY_MEMORY(!keys.failed, err);
    TRY(tnio_tensor_new_sparse(self->symmetry, tnio_tensor_scalar(old), TNIO_ROW_MAJOR, rank,
                               legs.items, NULL, BUFFER_COUNT(&how.pieces, yastn_piece), keys.data,
                               out, err));
    return yastn_gather(&how, old, *out, err);
}

tnio_status yastn_recharge(const tnio_chain *chain, const yastn_site *target, bool exchanges,
                           tnio_chain **out, tnio_error **err) {
    int64_t length = tnio_chain_num_sites(chain);
    __attribute__((cleanup(recharging_clear))) recharging self = {
        .chain = chain, .target = target, .exchanges = exchanges, .moduli = {[UPS] = 2, 2}};
    memcpy(self.moduli, target->symmetry.moduli, UPS * sizeof *self.moduli);
    if (tnio_leg_num_sectors(tnio_chain_leg(chain, 0, TNIO_LEFT)) != 1 ||
        tnio_leg_num_sectors(tnio_chain_leg(chain, length - 1, TNIO_RIGHT)) != 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "its charges cannot be converted, as an outer bond has not exactly one");
    }
    TRY_ALLOCATE(self.bonds, length + 1, err);
    TRY_ALLOCATE(self.bonds[length], 1, err);
    self.bonds[length]->is_known = true;
    for (int64_t i = length - 1; i >= 0; i--) {
        TRY(cross_site(&self, i, err));
    }
    SCOPED(chain, result);
    TRY(yastn_build_symmetry(tnio_symmetry_context(tnio_chain_symmetry(chain)), &target->symmetry,
                             target->fermionic, &self.symmetry, err));
    TRY(tnio_chain_new(self.symmetry, tnio_chain_kind(chain), TNIO_FINITE, &result, err));
    for (int64_t i = 0; i < length; i++) {
        SCOPED(tensor, site);
        TRY(build_site(&self, i, &site, err));
        TRY(tnio_chain_add_site(result, site, tnio_chain_roles(chain, i), err));
    }
    *out = TAKE(result);
    return TNIO_OK;
}
