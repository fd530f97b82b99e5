#include "plugins/peers/itensor/rules/signs.h"

#include "support/negate.h"

/* ---- The rule -------------------------------------------------------------------------------- */

/* What the signs of one site depend on. */
typedef struct sign_rule {
    uint32_t fermionic;
    int64_t axes[TNIO_EXTRA];         /* by role, or -1 */
    const tnio_leg *legs[TNIO_EXTRA]; /* as they are in the file, or NULL */
    bool is_rest_odd;                 /* the total flux of the sites to the right */
} sign_rule;

const tnio_option itensor_signs_option = {
    .struct_size = sizeof(tnio_option),
    .when = TNIO_ON_OPEN | TNIO_ON_SAVE,
    .name = ITENSOR_SIGNS,
    .values = "plain|automatic",
    .help =
        "whether the numbers are for Julia's enable_auto_fermion(); plain unless a file says so"};

bool itensor_asks_automatic_signs(const tnio_job *job) {
    return same_text(tnio_job_option(job, ITENSOR_SIGNS), "automatic");
}

uint32_t itensor_fermionic_charges(const tnio_symmetry *symmetry) {
    uint32_t fermionic = 0;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        if (tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i))) {
            fermionic |= 1U << i;
        }
    }
    return fermionic;
}

static bool is_odd_label(uint32_t fermionic, const int64_t *label) {
    bool is_odd = false;
    for (; fermionic; fermionic >>= 1U, label++) {
        is_odd ^= (fermionic & 1U) && *label % 2 != 0;
    }
    return is_odd;
}

static bool is_odd_sector(uint32_t fermionic, const tnio_leg *leg, int64_t sector) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(leg));
    return fermionic && is_odd_label(fermionic, tnio_leg_labels(leg) + sector * width);
}

bool itensor_has_odd_sector(uint32_t fermionic, const tnio_tensor *tensor) {
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const tnio_leg *leg = tnio_tensor_leg(tensor, axis);
        for (int64_t sector = 0; sector < tnio_leg_num_sectors(leg); sector++) {
            if (is_odd_sector(fermionic, leg, sector)) {
                return true;
            }
        }
    }
    return false;
}

/* Julia's contraction is the plain one if the axes are (left, physical, [input,] right) and the
 * right bond points in. Its operators hold the plain elements if the inputs follow all outputs in
 * reverse order, so each input must also pass the physical legs of the sites to its right. */
static bool is_negated(const sign_rule *rule, const int64_t *key) {
    bool is_odd[TNIO_EXTRA] = {false};
    bool negated = false;
    for (int32_t role = TNIO_LEFT; role <= TNIO_RIGHT; role++) {
        is_odd[role] = rule->legs[role] &&
                       is_odd_sector(rule->fermionic, rule->legs[role], key[rule->axes[role]]);
        for (int32_t earlier = TNIO_LEFT; earlier < role; earlier++) {
            negated ^= is_odd[earlier] && is_odd[role] && rule->axes[earlier] > rule->axes[role];
        }
    }
    negated ^= is_odd[TNIO_RIGHT] && tnio_leg_direction(rule->legs[TNIO_RIGHT]) == TNIO_OUT;
    negated ^= is_odd[TNIO_PHYSICAL_IN] && is_odd[TNIO_RIGHT] != rule->is_rest_odd;
    return negated;
}

/* Why the rule does not cover a chain, or NULL. */
static const char *find_obstacle(const tnio_chain *chain) {
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        if (tnio_chain_axis(chain, i, TNIO_EXTRA) >= 0) {
            return "a chain with legs that are neither bonds nor physical";
        }
        if (tnio_leg_direction(tnio_chain_leg(chain, i, TNIO_PHYSICAL)) != TNIO_OUT ||
            (tnio_chain_kind(chain) == TNIO_MPO &&
             tnio_leg_direction(tnio_chain_leg(chain, i, TNIO_PHYSICAL_IN)) != TNIO_IN)) {
            return "a chain whose physical legs point the wrong way, as a bra's do";
        }
        if (*tnio_tensor_scalar(tnio_chain_site(chain, i)) == 'i') {
            return "a chain of integers";
        }
    }
    return NULL;
}

tnio_status itensor_refuse_signs(const char *object, tnio_error **err) {
    return FAIL(err, TNIO_ERR_UNSUPPORTED, "automatic fermion signs cannot be converted for %s",
                object);
}

tnio_status itensor_admit_lone_tensor(const tnio_job *job, const tnio_tensor *tensor,
                                      tnio_error **err) {
    uint32_t fermionic = itensor_fermionic_charges(tnio_tensor_symmetry(tensor));
    return itensor_asks_automatic_signs(job) && itensor_has_odd_sector(fermionic, tensor)
               ? itensor_refuse_signs("a lone tensor", err)
               : TNIO_OK;
}

bool itensor_has_odd_site(uint32_t fermionic, const tnio_chain *chain) {
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        if (itensor_has_odd_sector(fermionic, tnio_chain_site(chain, i))) {
            return true;
        }
    }
    return false;
}

/* The caller frees `*out`. */
static tnio_status list_rules(uint32_t fermionic, const tnio_chain *chain, sign_rule **out,
                              tnio_error **err) {
    bool is_rest_odd = false;
    TRY_ALLOCATE(*out, tnio_chain_num_sites(chain), err);
    for (int64_t i = tnio_chain_num_sites(chain) - 1; i >= 0; i--) {
        const tnio_tensor *site = tnio_chain_site(chain, i);
        sign_rule *rule = &(*out)[i];
        *rule = (sign_rule){.fermionic = fermionic, .is_rest_odd = is_rest_odd};
        for (int32_t role = TNIO_LEFT; role <= TNIO_RIGHT; role++) {
            rule->axes[role] = tnio_chain_axis(chain, i, role);
            rule->legs[role] = tnio_tensor_leg(site, rule->axes[role]);
        }
        is_rest_odd ^= is_odd_label(fermionic, tnio_tensor_flux(site));
    }
    return TNIO_OK;
}

/* ---- Changing the signs ---------------------------------------------------------------------- */

typedef struct signed_site {
    tnio_tensor *source;
    bool is_negated[]; /* for each block */
} signed_site;

static void release(void *state) {
    signed_site *self = state;
    tnio_tensor_free(self->source);
    free(self);
}

static tnio_status read_signed(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                               void *data, tnio_error **err) {
    const signed_site *self = state;
    TRY(tnio_tensor_read(self->source, tnio_tensor_order(tensor), data, size, err));
    for (int64_t block = 0; block < tnio_tensor_num_blocks(tensor); block++) {
        if (self->is_negated[block]) {
            TRY(tnio_tensor_block(tensor, block, NULL, NULL, &offset, &size, err));
            negate(tensor, (unsigned char *)data + offset, size);
        }
    }
    return TNIO_OK;
}

static tnio_status sign_site(const sign_rule *rule, tnio_tensor *site, tnio_tensor **out,
                             tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader,
                                       .flags = TNIO_READER_WHOLE,
                                       .read = read_signed,
                                       .release = release};
    SCOPED(tensor, copy);
    TRY(tnio_tensor_relabel(site, NULL, tnio_tensor_flux(site), &copy, err));
    int64_t count = tnio_tensor_num_blocks(site);
    signed_site *self = calloc(1, sizeof *self + (size_t)count * sizeof *self->is_negated);
    TRY_MEMORY(self, err);
    self->source = tnio_tensor_retain(site);
    for (int64_t block = 0; block < count; block++) {
        const int64_t *key = NULL;
        if (tnio_tensor_block(site, block, &key, NULL, NULL, NULL, err) == TNIO_OK) {
            self->is_negated[block] = is_negated(rule, key);
        }
    }
    TRY(tnio_tensor_set_reader(copy, &reader, self, err));
    *out = TAKE(copy);
    return TNIO_OK;
}

/* An isometry stays one: the parity of its bond follows from the other legs, so the signs only
 * multiply its rows. */
tnio_status itensor_sign_chain(uint32_t fermionic, const tnio_chain *chain, tnio_chain **out,
                               tnio_error **err) {
    const char *obstacle = find_obstacle(chain);
    if (obstacle) {
        return itensor_refuse_signs(obstacle, err);
    }
    SCOPED_ARRAY(sign_rule, rules);
    SCOPED(chain, result);
    TRY(list_rules(fermionic, chain, &rules, err));
    TRY(tnio_chain_copy(chain, &result, err));
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        SCOPED(tensor, site);
        TRY(sign_site(&rules[i], tnio_chain_site(chain, i), &site, err));
        TRY(tnio_chain_set_site(result, i, site, err));
    }
    *out = TAKE(result);
    return TNIO_OK;
}

/* ---- Whether they matter --------------------------------------------------------------------- */

/* The signs with which paths of blocks from the left end arrive at each sector of a bond. */
typedef struct arrivals {
    bool by_sign[2];
} arrivals;

static int64_t sector_at(const sign_rule *rule, const int64_t *key, int32_t side) {
    return rule->legs[side] ? key[rule->axes[side]] : 0;
}

static int64_t count_sectors(const sign_rule *rule, int32_t side) {
    return rule->legs[side] ? tnio_leg_num_sectors(rule->legs[side]) : 1;
}

/* Replaces `*at`, which describes the site's left bond, with that of its right bond. */
static tnio_status cross_site(const sign_rule *rule, const tnio_tensor *site, arrivals **at,
                              tnio_error **err) {
    SCOPED_ARRAY(arrivals, left);
    left = *at;
    TRY_ALLOCATE(*at, count_sectors(rule, TNIO_RIGHT), err);
    for (int64_t block = 0; block < tnio_tensor_num_blocks(site); block++) {
        const int64_t *key = NULL;
        TRY(tnio_tensor_block(site, block, &key, NULL, NULL, NULL, err));
        const bool *from = left[sector_at(rule, key, TNIO_LEFT)].by_sign;
        bool *to = (*at)[sector_at(rule, key, TNIO_RIGHT)].by_sign;
        bool negated = is_negated(rule, key);
        to[negated] |= from[0];
        to[!negated] |= from[1];
    }
    return TNIO_OK;
}

/* Each amplitude is a sum over paths of blocks. If all paths get one sign, so does the state. */
tnio_status itensor_signs_matter(const tnio_chain *chain, bool *out, tnio_error **err) {
    SCOPED_ARRAY(sign_rule, rules);
    SCOPED_ARRAY(arrivals, at);
    *out = false;
    if (find_obstacle(chain)) {
        return TNIO_OK;
    }
    TRY(list_rules(itensor_fermionic_charges(tnio_chain_symmetry(chain)), chain, &rules, err));
    TRY_ALLOCATE(at, 1, err);
    at->by_sign[0] = true;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        /* The ends of a damaged bond may disagree, and then there is no state to compare. */
        if (i > 0 &&
            count_sectors(&rules[i], TNIO_LEFT) != count_sectors(&rules[i - 1], TNIO_RIGHT)) {
            return TNIO_OK;
        }
        TRY(cross_site(&rules[i], tnio_chain_site(chain, i), &at, err));
    }
    *out = at->by_sign[0] && at->by_sign[1];
    return TNIO_OK;
}
