/* The step that gives each site of a chain the whole Site that TeNPy needs, as its attribute: the
 * one that it came with, else a standard or a plain one. A file and a live object are both made
 * from that. The first site with a Site has all of it, and the others its fields and its "number".
 */
#include <math.h>

#include "plugins/formats/hdf5/tenpy/saving.h"

typedef struct completion {
    tnio_job *job;
    const tnio_chain *chain;
    tnio_value *holders;      /* by number: the site that has that Site's operators */
    tnio_value *made;         /* the attributes of later sites, by what their Site was made from */
    bool has_plain_sites;     /* as nothing says what they are */
    bool has_ambiguous_spins; /* which one model lists up first, and another down first */
    buffer guessed_site;      /* the first whose order of states is a guess */
    bool has_unknown_charge;  /* one that no basis explains */
    bool loses_class, loses_operators, loses_basis, loses_fermion_counts;
} completion;

static void completion_clear(completion *self) {
    tnio_value_free(self->holders);
    tnio_value_free(self->made);
    buffer_clear(&self->guessed_site);
}

/* ---- What the attributes do not say ---------------------------------------------------------- */

static bool is_list_of(const tnio_value *list, int32_t type, int64_t count) {
    bool fits = tnio_value_type(list) == TNIO_LIST && tnio_value_count(list) == count;
    for (int64_t i = 0; fits && i < count; i++) {
        fits = tnio_value_type(tnio_value_at(list, i)) == type;
    }
    return fits;
}

static bool holds_indices(const tnio_value *container, int64_t dim) {
    bool fits = true;
    for (int64_t i = 0; fits && i < tnio_value_count(container); i++) {
        fits = tenpy_is_index(tnio_value_at(container, i), dim);
    }
    return fits;
}

/* An odd value of Z_N with odd N is no parity. */
static tnio_status derive_parities(completion *self, const tnio_symmetry *symmetry,
                                   tnio_value *site, tnio_error **err) {
    int64_t parities[TNIO_MAX_LABEL_WIDTH];
    int64_t count = tnio_symmetry_num_kinds(symmetry);
    bool has_fermions = false;
    for (int64_t i = 0; i < count; i++) {
        bool counts = tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i));
        parities[i] =
            counts && (tenpy_modulus(symmetry, i) == 1 || tenpy_modulus(symmetry, i) % 2 == 0);
        self->loses_fermion_counts |= counts && !parities[i];
        has_fermions |= parities[i] != 0;
    }
    /* Zeros would claim that there are no fermions, which most sources cannot tell. */
    return has_fermions ? put_ints(site, "charge_to_JW_parity", count, parities, err) : TNIO_OK;
}

static tnio_status derive_exponents(const tnio_leg *leg, tnio_value *site, tnio_error **err) {
    tnio_value *exponents = put_list(site, "JW_exponent", err);
    const tnio_value *parities = tnio_value_get(site, "charge_to_JW_parity");
    for (int64_t state = 0; state < tnio_leg_dim(leg); state++) {
        bool is_odd = false;
        for (int64_t i = 0; i < tnio_value_count(parities); i++) {
            is_odd ^=
                tenpy_charges_of(leg, state)[i] % 2 != 0 && tenpy_int_at(parities, i) % 2 != 0;
        }
        TRY(tnio_value_set_float(tnio_value_push(exponents, err), is_odd, err));
    }
    return tnio_error_status(*err);
}

/* The diagonal operator exp(i pi exponents), or the identity without them. */
static tnio_status derive_phases(int64_t dim, const tnio_value *exponents, tnio_value *entries,
                                 bool *is_real, tnio_error **err) {
    for (int64_t state = 0; state < dim; state++) {
        double exponent = tnio_value_float(tnio_value_at(exponents, state));
        double phase[] = {cos(M_PI * exponent), sin(M_PI * exponent)};
        *is_real &= exponent == rint(exponent);
        TRY(tenpy_push_entry(entries, state, state, phase, exponent != rint(exponent), err));
    }
    return TNIO_OK;
}

static tnio_status derive_operators(int64_t dim, tnio_value *site, tnio_error **err) {
    SCOPED(value, operators);
    bool is_real = true;
    TRY(tnio_value_new(&operators, err));
    TRY(derive_phases(dim, NULL, put_list(operators, "Id", err), &is_real, err));
    TRY(derive_phases(dim, tnio_value_get(site, "JW_exponent"), put_list(operators, "JW", err),
                      &is_real, err));
    put_copy(site, "operators", operators, err);
    tnio_value_set_text(tnio_value_push(put_list(site, "need_JW_string", err), err), "JW", err);
    tnio_value *conjugates = tnio_value_put(site, "hc_ops", err);
    tnio_value_set_map(conjugates, err);
    put_text(conjugates, "Id", "Id", err);
    return put_text(conjugates, "JW", is_real ? "JW" : NULL, err);
}

/* Whether the attributes can be those of a Site on this leg. */
static bool describes(const tnio_value *site, int64_t dim, int64_t width) {
    const tnio_value *labels = tnio_value_get(site, "state_labels");
    const tnio_value *order = tnio_value_get(site, "perm");
    const tnio_value *exponents = tnio_value_get(site, "JW_exponent");
    const tnio_value *parities = tnio_value_get(site, "charge_to_JW_parity");
    return tnio_value_type(site) == TNIO_MAP &&
           (!labels || (tnio_value_type(labels) == TNIO_MAP && holds_indices(labels, dim))) &&
           (!order || is_list_of(order, TNIO_INT, dim)) &&
           (!exponents || is_list_of(exponents, TNIO_FLOAT, dim)) &&
           (tnio_value_type(parities) == TNIO_NULL || is_list_of(parities, TNIO_INT, width));
}

/* A Site without a number was stored without its other members, which only these classes lack. */
static bool has_whole_class(const tnio_value *site) {
    const char *class = text_member(site, "class");
    const char *module = text_member(site, "module");
    return tnio_value_get(site, "number")
               ? class && module
               : tenpy_site_named(class) != NO_SITE && same_text(module, TENPY_SITE_MODULE);
}

/* Gives `site` every member that TeNPy expects. */
static tnio_status complete(completion *self, const tnio_leg *leg, tnio_value *site,
                            tnio_error **err) {
    if (!describes(site, tnio_leg_dim(leg), tnio_symmetry_width(tnio_leg_symmetry(leg)))) {
        self->loses_class |= tnio_value_type(site) != TNIO_NULL;
        TRY(tnio_value_set_map(site, err));
        TRY(derive_parities(self, tnio_leg_symmetry(leg), site, err));
    }
    const tnio_value *operators = tnio_value_get(site, "operators");
    bool has_operators = tnio_value_get(operators, "Id") && tnio_value_get(operators, "JW") &&
                         tnio_value_get(site, "JW_exponent");
    if (!has_operators || !has_whole_class(site)) {
        self->loses_class |= tnio_value_get(site, "class") != NULL;
        put_text(site, "module", TENPY_SITE_MODULE, err);
        TRY(put_text(site, "class", "Site", err));
    }
    if (!tnio_value_get(site, "JW_exponent")) {
        TRY(derive_exponents(leg, site, err));
    }
    if (!has_operators) {
        TRY(derive_operators(tnio_leg_dim(leg), site, err));
    }
    if (!tnio_value_get(site, "perm")) {
        tnio_value *order = put_list(site, "perm", err);
        for (int64_t state = 0; state < tnio_leg_dim(leg); state++) {
            TRY(tnio_value_set_int(tnio_value_push(order, err), state, err));
        }
    }
    for (const char *const *key = (const char *[]){"state_labels", "hc_ops", NULL}; *key; key++) {
        if (!tnio_value_get(site, *key)) {
            TRY(tnio_value_set_map(tnio_value_put(site, *key, err), err));
        }
    }
    return put_bool(site, "used_sort_charge", int_member(site, "used_sort_charge") != 0, err);
}

/* Describes the Site of a leg that has none of its own. `site` stays null if nothing is known. */
static tnio_status describe_site(completion *self, const tnio_tensor *tensor, const tnio_leg *leg,
                                 tnio_value *site, tnio_error **err) {
    SCOPED_SITE_CHOICE(choice);
    const tnio_job *job = self->job;
    bool is_auto = same_text(tnio_job_option(job, "site"), "auto");
    TRY(tenpy_choose_site(job, tensor, leg, &choice, err));
    bool is_qubit = same_text(tnio_basis_kind(choice.basis), "qubit");
    for (int64_t i = 0; !is_qubit && i < tnio_symmetry_num_kinds(tnio_leg_symmetry(leg)); i++) {
        self->has_unknown_charge |=
            tnio_leg_charge_counts(leg, choice.basis, i) == TNIO_COUNTS_OTHER;
    }
    if (choice.class == PLAIN_SITE) {
        self->has_plain_sites |= is_auto && !choice.basis;
        self->loses_basis |= choice.basis && !same_text(tnio_basis_kind(choice.basis), "Site");
        if (choice.basis) {
            TRY(derive_parities(self, tnio_leg_symmetry(leg), site, err));
        }
        for (int64_t i = 0; i < tnio_basis_dim(choice.basis); i++) {
            TRY(put_int(tnio_value_put(site, "state_labels", err),
                        tnio_basis_state(choice.basis, i), i, err));
        }
        return TNIO_OK;
    }
    if (choice.certainty == TNIO_BASIS_TIED && !tnio_job_option(job, "basis") &&
        self->guessed_site.size == 0) {
        buffer_append_text(&self->guessed_site, tenpy_site_name(choice.class));
    }
    self->has_ambiguous_spins |= is_auto && choice.class == SPIN_HALF_SITE &&
                                 tnio_leg_num_sectors(leg) == 1 && !tenpy_former_class(tensor);
    self->loses_basis |= tnio_leg_basis(leg) && choice.certainty != TNIO_BASIS_KNOWN;
    return tenpy_standard_site(&choice, leg, site, err);
}

/* ---- The chain ------------------------------------------------------------------------------- */

static tnio_status check_identity_fits(const tnio_leg *leg, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(leg);
    int64_t limit = tnio_context_limit(tnio_symmetry_context(symmetry), "max_expanded_bytes");
    int64_t size = 0;
    for (int64_t k = 0; k < tnio_leg_num_sectors(leg); k++) {
        int64_t block = 0;
        if (!checked_mul(tnio_leg_dims(leg)[k], tnio_leg_dims(leg)[k], &block) ||
            !checked_add(size, block, &size) || size > limit / (int64_t)sizeof(double)) {
            return FAIL(err, TNIO_ERR_LIMIT,
                        "the identity on its physical leg, which a Site holds, is larger than the "
                        "limit max_expanded_bytes");
        }
    }
    return TNIO_OK;
}

static const tnio_value *site_at(const tnio_chain *chain, int64_t index) {
    return tnio_value_get(tnio_tensor_attributes(tnio_chain_site(chain, index)), "tenpy");
}

static tnio_status offer_holder(completion *self, int64_t index, tnio_error **err) {
    const tnio_value *site = site_at(self->chain, index);
    return tnio_value_get(site, "number") && tnio_value_get(site, "operators")
               ? put_int(self->holders, h5_item(int_member(site, "number")).text, index, err)
               : TNIO_OK;
}

/* The site that has the rest of this one's Site. That is itself, if a user has left the other out.
 */
static tnio_status find_holder(const completion *self, int64_t index, int64_t *out,
                               tnio_error **err) {
    const tnio_value *site = site_at(self->chain, index);
    const tnio_value *found =
        tnio_value_get(self->holders, h5_item(int_member(site, "number")).text);
    const tnio_value *whole = site_at(self->chain, tnio_value_int(found));
    bool is_same = found && tnio_value_get(site, "number");
    for (int64_t i = 0; is_same && whole != site && i < tnio_value_count(site); i++) {
        is_same = tnio_value_equal(tnio_value_at(site, i),
                                   tnio_value_get(whole, tnio_value_key(site, i)));
    }
    SCOPED_BUFFER(own);
    SCOPED_BUFFER(other);
    tenpy_spell_leg(tnio_chain_leg(self->chain, index, TNIO_PHYSICAL), &own);
    tenpy_spell_leg(tnio_chain_leg(self->chain, tnio_value_int(found), TNIO_PHYSICAL), &other);
    TRY_MEMORY(!own.failed && !other.failed, err);
    *out = is_same && strcmp(own.data, other.data) == 0 ? tnio_value_int(found) : index;
    return TNIO_OK;
}

/* A text that is equal for sites that get the same Site. */
static tnio_status spell_origin(const completion *self, int64_t index, int64_t holder,
                                const tnio_value *given, buffer *out, tnio_error **err) {
    const tnio_leg *leg = tnio_chain_leg(self->chain, index, TNIO_PHYSICAL);
    const char *former = tenpy_former_class(tnio_chain_site(self->chain, index));
    SCOPED_ARRAY(char, text);
    if (tnio_value_get(given, "number") && tnio_value_get(given, "operators")) {
        buffer_append_integer(out, holder);
    } else if (given) {
        TRY(tnio_value_print(given, TNIO_JSON, &text, err));
    }
    buffer_printf(out, "%s %s ", text ? text : "", former ? former : "");
    tenpy_spell_leg(leg, out);
    const tnio_basis *own = tnio_leg_basis(leg);
    for (int64_t i = 0; i < tnio_basis_dim(own); i++) {
        buffer_printf(out, "\n%s\n%s", tnio_basis_kind(own), tnio_basis_state(own, i));
    }
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

static tnio_status make_site(completion *self, int64_t index, tnio_value *site, tnio_error **err) {
    const tnio_tensor *tensor = tnio_chain_site(self->chain, index);
    const tnio_leg *leg = tnio_chain_leg(self->chain, index, TNIO_PHYSICAL);
    const tnio_value *given = NULL;
    SCOPED_BUFFER(origin);
    int64_t holder = index;
    TRY(offer_holder(self, index, err));
    TRY(tenpy_own_site(self->job, tensor, leg, &given, err));
    if (given) {
        TRY(find_holder(self, index, &holder, err));
        given = site_at(self->chain, holder);
    }
    /* The operators of a standard class can be built again. */
    if (tnio_value_get(given, "number") && !tnio_value_get(given, "operators") &&
        tnio_leg_basis(leg) && tenpy_site_named(text_member(given, "class")) != NO_SITE) {
        self->loses_operators = true;
        given = NULL;
    }
    TRY(spell_origin(self, index, holder, given, &origin, err));
    if (tnio_value_get(self->made, origin.data)) {
        return tnio_value_set_copy(site, tnio_value_get(self->made, origin.data), err);
    }
    TRY(check_identity_fits(leg, err));
    TRY(tnio_value_set_null(site, err));
    if (given) {
        TRY(tnio_value_set_copy(site, given, err));
    } else {
        TRY(describe_site(self, tensor, leg, site, err));
    }
    TRY(complete(self, leg, site, err));
    TRY(put_int(site, "number", tnio_value_count(self->made), err));
    tnio_value *fields = tnio_value_put(self->made, origin.data, err);
    for (int64_t i = 0; i < tnio_value_count(site); i++) {
        if (!is_one_of(tnio_value_key(site, i), NAMES("operators", "members", "types"))) {
            TRY(put_copy(fields, tnio_value_key(site, i), tnio_value_at(site, i), err));
        }
    }
    return TNIO_OK;
}

static bool has_charge_names(const tnio_symmetry *symmetry) {
    bool found = false;
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        found |= tnio_symmetry_property(tnio_symmetry_kind(symmetry, i),
                                        TNIO_PROPERTY_CHARGE_NAME) != NULL;
    }
    return found;
}

static tnio_status report(const completion *self, tnio_error **err) {
    /* The name of a charge that the Sites explain adds nothing. */
    bool loses_names = self->has_unknown_charge && !tenpy_names_charges(self->job, self->chain) &&
                       has_charge_names(tnio_chain_symmetry(self->chain));
    const struct {
        bool applies;
        const char *text;
    } losses[] = {
        {loses_names, "the names of charges are left empty, so that they match any model's; the "
                      "option charge_names sets them"},
        {self->loses_fermion_counts, TENPY_FERMION_COUNTS_NOTE},
        {self->loses_class, "its Sites cannot be rebuilt in full, and become plain ones"},
        {self->loses_operators, "the site that had its Sites' operators is not in the chain, so "
                                "they get the standard ones"},
        {self->loses_basis, "its Sites do not say what kind the sites were"}};
    for (int64_t i = 0; i < COUNT_OF(losses); i++) {
        if (losses[i].applies) {
            TRY(tnio_job_note(self->job, losses[i].text, err));
        }
    }
    return TNIO_OK;
}

static void advise(const completion *self) {
    tnio_job *job = self->job;
    if (self->has_plain_sites) {
        tnio_job_advise(job, "the charges do not say what the sites are, so TeNPy gets only the "
                             "operators Id and JW by name; the option site chooses a class");
    }
    if (self->has_ambiguous_spins) {
        tnio_job_advise(job,
                        "its spins are SpinHalfSites (up, down), as in TFIChain and XXZChain; "
                        "SpinChain and SpinModel without charges need the option site=SpinSite");
    }
    if (self->guessed_site.size) {
        SCOPED_BUFFER(text);
        buffer_printf(&text,
                      "the charges do not tell all states of %s apart, so their stored order is "
                      "taken for TeNPy's (the option basis changes it)",
                      buffer_text(&self->guessed_site));
        tnio_job_advise(job, buffer_text(&text));
    }
}

static tnio_status complete_chain(completion *self, tnio_chain *out, tnio_error **err) {
    int64_t length = tnio_chain_num_sites(self->chain);
    tnio_value_new(&self->holders, err);
    TRY(tnio_value_new(&self->made, err));
    /* Until a site offers itself, the first that does so later stands in, as in a reversed chain.
     */
    for (int64_t i = length; i-- > 0;) {
        TRY(offer_holder(self, i, err));
    }
    for (int64_t i = 0; i < length; i++) {
        const tnio_tensor *old = tnio_chain_site(self->chain, i);
        SCOPED(tensor, copy);
        TRY(tnio_tensor_relabel(old, NULL, tnio_tensor_flux(old), &copy, err));
        tnio_value *site = tnio_value_put(tnio_tensor_attributes(copy), "tenpy", err);
        TRY_AT(make_site(self, i, site, err), err, "site %" PRId64, i);
        TRY(tnio_chain_set_site(out, i, copy, err));
    }
    advise(self);
    return report(self, err);
}

static tnio_status apply(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    SCOPED(chain, shaped);
    SCOPED(chain, completed);
    TRY(tenpy_prepare_chain(job, chain, &shaped, err));
    TRY(tenpy_note_chain(job, shaped, err));
    TRY(tnio_chain_copy(shaped, &completed, err));
    __attribute__((cleanup(completion_clear))) completion self = {.job = job, .chain = shaped};
    TRY(complete_chain(&self, completed, err));
    *out = TAKE(completed);
    return TNIO_OK;
}

const tnio_step tenpy_sites_step = {.struct_size = sizeof tenpy_sites_step,
                                    .interface = TNIO_STEP_INTERFACE,
                                    .id = "tenpy.sites",
                                    .summary = "gives a chain TeNPy's axes and Sites",
                                    .apply = apply};
