/* An MPS or MPO is a list of ITensors. The roles of their legs follow from which they share. */
#include "plugins/peers/itensor/rules/identity.h"

/* An end's place is its site, and its mark the number of its leg among all of the chain's. */
static tnio_status list_ends(const tnio_tensor *tensor, int64_t site, buffer *ends,
                             tnio_error **err) {
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        const tnio_value *own = itensor_stored_identity(tnio_tensor_leg(tensor, axis));
        itensor_end end = {.id = uint_member(own, "id"),
                           .plev = int_member(own, "plev"),
                           .place = site,
                           .mark = BUFFER_COUNT(ends, itensor_end)};
        TRY(itensor_ends_add(ends, end, text_member(own, "tags"), err));
    }
    return TNIO_OK;
}

/* An index on one site is physical, one on two neighbours is a bond, and any other is extra. */
static void propose_roles(buffer *ends, int32_t *roles) {
    itensor_ends_sort(ends);
    for (int64_t first = 0, next = 0; first < BUFFER_COUNT(ends, itensor_end); first = next) {
        const itensor_end *end = (const itensor_end *)ends->data + first;
        next = itensor_ends_next(ends, first);
        for (int64_t i = 0; i < next - first; i++) {
            roles[end[i].mark] = next - first == 1 ? TNIO_PHYSICAL : TNIO_EXTRA;
        }
        if (next - first == 2 && llabs(end[0].place - end[1].place) == 1) {
            roles[end[0].mark] = end[0].place < end[1].place ? TNIO_RIGHT : TNIO_LEFT;
            roles[end[1].mark] = end[0].place < end[1].place ? TNIO_LEFT : TNIO_RIGHT;
        }
    }
}

/* Open indices beside one that is tagged as a site, such as an ancilla, do not compete with it. */
static void prefer_tagged_sites(const tnio_tensor *site, int32_t *roles) {
    bool is_tagged = false;
    for (int64_t axis = 0; axis < tnio_tensor_rank(site); axis++) {
        is_tagged |=
            roles[axis] == TNIO_PHYSICAL && itensor_has_tag(tnio_tensor_leg(site, axis), "Site");
    }
    for (int64_t axis = 0; is_tagged && axis < tnio_tensor_rank(site); axis++) {
        if (roles[axis] == TNIO_PHYSICAL && !itensor_has_tag(tnio_tensor_leg(site, axis), "Site")) {
            roles[axis] = TNIO_EXTRA;
        }
    }
}

static int64_t prime_level(const tnio_tensor *site, int64_t axis) {
    return int_member(itensor_stored_identity(tnio_tensor_leg(site, axis)), "plev");
}

/* Legs that compete for a role become extra. The two ends of a bond come to the same result. */
static void settle_roles(const tnio_tensor *site, int32_t kind, int32_t *roles) {
    int64_t counts[TNIO_EXTRA + 1] = {0};
    int64_t open[2] = {0};
    if (kind == TNIO_MPS) {
        prefer_tagged_sites(site, roles);
    }
    for (int64_t axis = 0; axis < tnio_tensor_rank(site); axis++) {
        if (roles[axis] == TNIO_PHYSICAL) {
            open[counts[TNIO_PHYSICAL] > 0] = axis;
        }
        counts[roles[axis]]++;
    }
    if (kind == TNIO_MPO && counts[TNIO_PHYSICAL] == 2 &&
        prime_level(site, open[0]) != prime_level(site, open[1])) {
        roles[open[prime_level(site, open[1]) < prime_level(site, open[0])]] = TNIO_PHYSICAL_IN;
        counts[TNIO_PHYSICAL] = counts[TNIO_PHYSICAL_IN] = 1;
    } else if (kind == TNIO_MPO) {
        counts[TNIO_PHYSICAL] = 0;
    }
    for (int64_t axis = 0; axis < tnio_tensor_rank(site); axis++) {
        roles[axis] = counts[roles[axis]] == 1 ? roles[axis] : TNIO_EXTRA;
    }
}

tnio_status itensor_add_sites(tnio_chain *chain, int64_t count, tnio_tensor *const *sites,
                              tnio_error **err) {
    __attribute__((cleanup(itensor_ends_clear))) buffer ends = {0};
    SCOPED_ARRAY(int32_t, roles);
    for (int64_t i = 0; i < count; i++) {
        TRY(list_ends(sites[i], i, &ends, err));
    }
    TRY_ALLOCATE(roles, BUFFER_COUNT(&ends, itensor_end), err);
    propose_roles(&ends, roles);
    for (int64_t i = 0, first = 0; i < count; first += tnio_tensor_rank(sites[i++])) {
        settle_roles(sites[i], tnio_chain_kind(chain), roles + first);
        TRY_AT(tnio_chain_add_site(chain, sites[i], roles + first, err), err, "%s[%" PRId64 "]",
               tnio_chain_kind(chain) == TNIO_MPS ? "MPS" : "MPO", i + 1);
    }
    return TNIO_OK;
}

tnio_status itensor_set_limits(tnio_chain *chain, int64_t llim, int64_t rlim, tnio_error **err) {
    int64_t length = tnio_chain_num_sites(chain);
    int64_t left_end = llim >= 0 && llim <= length ? llim : 0;
    int64_t right_start = rlim >= 1 && rlim <= length ? rlim - 1 : length;
    int32_t form = TNIO_FORM_PARTIAL;
    if (left_end > right_start || right_start - left_end == length) {
        form = TNIO_FORM_UNKNOWN;
    } else if (left_end == length) {
        form = TNIO_FORM_LEFT;
    } else if (right_start == 0) {
        form = TNIO_FORM_RIGHT;
    } else if (right_start - left_end == 1) {
        form = TNIO_FORM_MIXED;
    }
    return tnio_chain_set_form(chain, form, left_end, right_start, err);
}
