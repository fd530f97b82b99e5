/* The id, tags and prime level of each index, which alone decide what ITensor contracts. */
#include "plugins/peers/itensor/rules/plan.h"
#include "support/hash.h"

/* Numbers up to this fit a tag such as "n=12345" in C++. */
enum { MAX_TAGGED_NUMBER = 99999 };
enum { ELECTRON_STATES = 4 };

typedef enum leg_class { SITES, BONDS, EXTRAS, NUM_CLASSES } leg_class;

typedef struct keeping {
    buffer ends; /* each with the number of its bond or site as place, and its class as mark */
    bool has_any[NUM_CLASSES], is_broken[NUM_CLASSES];
    bool has_cut_tags;
} keeping;

static void keeping_clear(keeping *self) {
    itensor_ends_clear(&self->ends);
}

bool itensor_has_identity(const tnio_leg *leg) {
    const tnio_value *own = itensor_stored_identity(leg);
    const tnio_value *id = tnio_value_get(own, "id");
    const tnio_value *space = tnio_value_get(own, "space");
    return (tnio_value_type(id) == TNIO_UINT ||
            (tnio_value_type(id) == TNIO_INT && tnio_value_int(id) >= 0)) &&
           text_member(own, "tags") && int_member(own, "plev") >= 0 &&
           (!space || tnio_value_uint(space) == itensor_space_fingerprint(leg));
}

bool itensor_same_space(const tnio_leg *a, const tnio_leg *b) {
    return itensor_space_fingerprint(a) == itensor_space_fingerprint(b);
}

static int32_t role_of(const itensor_plan *self, int64_t part, int64_t axis) {
    return self->chain ? tnio_chain_roles(self->chain, part)[axis] : TNIO_EXTRA;
}

static leg_class class_of(int32_t role) {
    return role == TNIO_EXTRA ? EXTRAS : role == TNIO_LEFT || role == TNIO_RIGHT ? BONDS : SITES;
}

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0U) == 0x80U;
}

static bool is_tag(const char *tag, int64_t size, const char *name) {
    return size == (int64_t)strlen(name) && memcmp(tag, name, (size_t)size) == 0;
}

/* The two libraries have different tags for an electron's site, and Julia's operators need theirs.
 */
static void append_tag(const itensor_plan *plan, keeping *self, const tnio_leg *leg,
                       const char *tag, int64_t size, buffer *out) {
    bool is_electron = is_tag(tag, size, "Electron") ||
                       (is_tag(tag, size, "Elec") && tnio_leg_dim(leg) == ELECTRON_STATES);
    if (is_electron) {
        buffer_append_text(out, plan->reader == FOR_CPP ? "Elec" : "Electron");
        return;
    }
    int64_t kept = plan->reader == FOR_CPP ? min_i64(size, CPP_NAME_LIMIT) : size;
    while (kept > 0 && is_continuation(tag[kept])) {
        kept--;
    }
    self->has_cut_tags |= kept < size;
    buffer_append(out, tag, kept);
}

static tnio_status copy_tags(const itensor_plan *plan, keeping *self, const tnio_leg *leg,
                             buffer *out, tnio_error **err) {
    const char *text = text_member(itensor_stored_identity(leg), "tags");
    int64_t count = 0;
    for (const char *tag = text + strspn(text, ","); *tag; tag += strspn(tag, ",")) {
        int64_t size = (int64_t)strcspn(tag, ",");
        int64_t characters = 0;
        for (int64_t i = 0; i < size; i++) {
            characters += !is_continuation(tag[i]);
        }
        if (++count > MAX_TAGS || characters > JULIA_NAME_LIMIT) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "the tags \"%.80s\" pass ITensor's limit of %d tags of %d characters", text,
                        MAX_TAGS, JULIA_NAME_LIMIT);
        }
        buffer_append_text(out, count > 1 ? "," : "");
        append_tag(plan, self, leg, tag, size, out);
        tag += size;
    }
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

static tnio_status take_identity(itensor_plan *plan, keeping *self, int64_t part, int64_t axis,
                                 tnio_error **err) {
    const tnio_leg *leg = tnio_tensor_leg(plan->parts[part].tensor, axis);
    const tnio_value *own = itensor_stored_identity(leg);
    itensor_identity *identity = &plan->parts[part].identities[axis];
    int32_t role = role_of(plan, part, axis);
    leg_class class = class_of(role);
    self->has_any[class] |= own != NULL;
    if (!itensor_has_identity(leg)) {
        self->is_broken[class] = true;
        return TNIO_OK;
    }
    int64_t dir = tnio_value_get(own, "dir") ? int_member(own, "dir") : 1;
    identity->id = uint_member(own, "id");
    identity->plev = int_member(own, "plev");
    identity->dir = (dir > 0) - (dir < 0);
    TRY(copy_tags(plan, self, leg, &identity->tags, err));
    itensor_end end = {identity->id, identity->plev, .place = part + (role == TNIO_RIGHT),
                       .mark = class};
    return itensor_ends_add(&self->ends, end, buffer_text(&identity->tags), err);
}

/* A site's index must occur once, and a bond's at its two ends. Extra legs may share one. */
static void check_sharing(keeping *self) {
    itensor_ends_sort(&self->ends);
    const itensor_end *ends = self->ends.data;
    for (int64_t first = 0, next = 0; first < BUFFER_COUNT(&self->ends, itensor_end);
         first = next) {
        int64_t of_class[NUM_CLASSES] = {0};
        next = itensor_ends_next(&self->ends, first);
        for (int64_t i = first; i < next; i++) {
            of_class[ends[i].mark]++;
        }
        bool is_bond =
            next - first == 2 && of_class[BONDS] == 2 && ends[first].place == ends[first + 1].place;
        self->is_broken[BONDS] |= of_class[BONDS] && !is_bond;
        self->is_broken[SITES] |= of_class[SITES] && next - first > 1;
    }
}

/* Only its higher prime level marks an operator's output. */
static bool has_primed_outputs(const itensor_plan *self) {
    for (int64_t i = 0; self->chain && i < self->num_parts; i++) {
        int64_t out = tnio_chain_axis(self->chain, i, TNIO_PHYSICAL);
        int64_t in = tnio_chain_axis(self->chain, i, TNIO_PHYSICAL_IN);
        const itensor_identity *identities = self->parts[i].identities;
        if (out >= 0 && in >= 0 && identities[out].plev <= identities[in].plev) {
            return false;
        }
    }
    return true;
}

tnio_status itensor_keep_identities(itensor_plan *self, tnio_error **err) {
    static const char *const names[] = {"site indices", "bonds", "indices"};
    __attribute__((cleanup(keeping_clear))) keeping state = {0};
    for (int64_t i = 0; i < self->num_parts; i++) {
        for (int64_t axis = 0; axis < tnio_tensor_rank(self->parts[i].tensor); axis++) {
            TRY(take_identity(self, &state, i, axis, err));
        }
    }
    check_sharing(&state);
    state.is_broken[SITES] |= !has_primed_outputs(self);
    for (int i = 0; i < NUM_CLASSES; i++) {
        if (state.has_any[i] && state.is_broken[i]) {
            TRY(itensor_tell(self, err,
                             "%s get new ids and tags, as the stored ones no longer describe them",
                             names[i]));
        }
    }
    self->keeps_sites = !state.is_broken[SITES];
    self->keeps_bonds = !state.is_broken[BONDS];
    self->keeps_extras = !state.is_broken[EXTRAS];
    if (state.has_cut_tags) {
        return itensor_tell(self, err, "tags are cut to the %d bytes of C++ ITensor",
                            CPP_NAME_LIMIT);
    }
    return TNIO_OK;
}

/* A site's id depends only on its number and space, so that the states and operators of one
 * lattice contract, even from different files. Any other also depends on its object. */
static tnio_status make_identity(const itensor_plan *self, int64_t part, int64_t axis,
                                 tnio_error **err) {
    const itensor_part *at = &self->parts[part];
    itensor_identity *identity = &at->identities[axis];
    int32_t role = role_of(self, part, axis);
    leg_class class = class_of(role);
    int64_t number = part + (role != TNIO_LEFT);
    SCOPED_BUFFER(seed);
    buffer_clear(&identity->tags);
    if (class != EXTRAS) {
        buffer_append_text(&identity->tags, class == SITES ? "Site" : "Link");
    }
    if (class != EXTRAS && number <= MAX_TAGGED_NUMBER) {
        buffer_printf(&identity->tags, ",%s=%" PRId64, class == SITES ? "n" : "l", number);
    }
    if (class == SITES && *at->site_tag) {
        buffer_printf(&identity->tags, ",%s", at->site_tag);
    }
    buffer_printf(&seed, "%d %" PRId64 " %" PRId64 " %s", (int)class, number,
                  class == EXTRAS ? axis : 0, class == SITES ? "" : self->path);
    const tnio_leg *leg = tnio_tensor_leg(at->tensor, axis);
    for (int64_t sector = 0; sector < tnio_leg_num_sectors(leg); sector++) {
        buffer_printf(&seed, ";%" PRId64, tnio_leg_dims(leg)[sector]);
        for (const itensor_slot *slot = self->slots; slot < self->slots + self->num_slots; slot++) {
            buffer_printf(&seed, ",%s %" PRId64 " %" PRId64, slot->name, slot->modulus,
                          tnio_leg_labels(leg)[sector * self->num_slots + slot->kind]);
        }
    }
    identity->id = hash_bytes(seed.data, seed.size, 0) | 1U; /* C++ takes 0 for no index */
    identity->plev = role == TNIO_PHYSICAL && tnio_chain_kind(self->chain) == TNIO_MPO;
    identity->dir = self->reader == FOR_CPP; /* of a plain index; C++ turns Julia's 0 into 1 */
    return seed.failed || identity->tags.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status itensor_make_identities(itensor_plan *self, tnio_error **err) {
    bool has_new_extras = false;
    for (int64_t i = 0; i < self->num_parts; i++) {
        const tnio_tensor *tensor = self->parts[i].tensor;
        for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
            leg_class class = class_of(role_of(self, i, axis));
            bool is_kept = class == SITES   ? self->keeps_sites
                           : class == BONDS ? self->keeps_bonds
                                            : itensor_has_identity(tnio_tensor_leg(tensor, axis));
            has_new_extras |= self->chain && class == EXTRAS && !is_kept;
            if (!is_kept) {
                TRY(make_identity(self, i, axis, err));
            }
        }
    }
    return has_new_extras ? itensor_tell(self, err,
                                         "legs that are neither bonds nor physical become open "
                                         "indices without tags")
                          : TNIO_OK;
}
