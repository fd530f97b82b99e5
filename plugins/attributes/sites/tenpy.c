/* A TeNPy Site is known by its labels, so that a subclass is known too. */
#include "plugins/attributes/sites/sites.h"

/* `list` has a space between its words. */
static bool is_listed(const char *word, const char *list) {
    size_t size = word ? strlen(word) : 0;
    for (const char *at = list; size > 0 && !strchr(word, ' ') && (at = strstr(at, word));
         at += size) {
        if ((at == list || at[-1] == ' ') && (at[size] == ' ' || !at[size])) {
            return true;
        }
    }
    return false;
}

/* Gives each state the first of its labels, by their bytes, that `is_usable` takes. False if a
 * state has none. */
static bool name_states(const tnio_value *labels, bool (*is_usable)(const char *label), int64_t dim,
                        const char **names) {
    memset((void *)names, 0, (size_t)dim * sizeof *names);
    int64_t named = 0;
    for (int64_t i = 0; tnio_value_key(labels, i); i++) {
        const char *label = tnio_value_key(labels, i);
        const tnio_value *value = tnio_value_at(labels, i);
        int64_t index = tnio_value_type(value) == TNIO_INT ? tnio_value_int(value) : -1;
        if (index >= 0 && index < dim && is_usable(label)) {
            named += !names[index];
            names[index] = names[index] && strcmp(names[index], label) < 0 ? names[index] : label;
        }
    }
    return named == dim;
}

static bool is_any(const char *label) {
    return *label;
}

static bool is_word(const char *label) {
    return is_listed(label, "empty up down full");
}

static bool is_count(const char *label) {
    return *label && !label[strspn(label, "0123456789")];
}

static bool is_decimal(const char *label) {
    return strchr(label, '.') && !label[strspn(label, "-.0123456789")];
}

static bool has_fermions(const tnio_value *site) {
    const tnio_value *exponents = tnio_value_get(site, "JW_exponent");
    bool found = false;
    for (int64_t i = 0; i < tnio_value_count(exponents); i++) {
        found |= tnio_value_float(tnio_value_at(exponents, i)) != 0;
    }
    /* Older releases have no exponents. */
    const char *class = text_member(site, "class");
    return found || (!exponents && class && (strstr(class, "Fermion") || strstr(class, "Hole")));
}

static tnio_status basis(const tnio_value *site, const tnio_leg *leg, tnio_basis **out,
                         tnio_error **err) {
    const tnio_value *labels = tnio_value_get(site, "state_labels");
    const char *class = text_member(site, "class");
    int64_t dim = tnio_leg_dim(leg);
    if (dim > tnio_value_count(labels)) {
        return TNIO_OK;
    }
    bool is_fermionic = has_fermions(site);
    bool is_clock = tnio_value_get(site, "q") != NULL;
    const struct {
        const char *kind;
        bool (*is_usable)(const char *label);
        bool applies;
    } readings[] = {{"fermion", is_word, is_fermionic},
                    {"electron", is_word, is_fermionic},
                    {"tj", is_word, is_fermionic},
                    {"clock", is_count, is_clock},
                    {"boson", is_count, tnio_value_get(labels, "vac") != NULL},
                    {"qubit", is_count, !is_clock && tnio_value_get(labels, "0.5")},
                    {"spin", is_decimal, !is_fermionic},
                    {"spin", is_word, !is_fermionic && dim == 2},
                    {class ? class : "Site", is_any, true}};
    SCOPED_ARRAY(const char *, names);
    TRY_ALLOCATE(names, dim, err);
    for (size_t i = 0; !*out && i < sizeof readings / sizeof *readings; i++) {
        if (readings[i].applies && name_states(labels, readings[i].is_usable, dim, names)) {
            TRY(try_basis(readings[i].kind, dim, names, out, err));
        }
    }
    return TNIO_OK;
}

static bool has_standard_labels(const tnio_value *labels) {
    bool are_standard = true;
    for (int64_t i = 0; tnio_value_key(labels, i); i++) {
        const char *label = tnio_value_key(labels, i);
        are_standard &=
            is_word(label) || is_count(label) || is_decimal(label) || strcmp(label, "vac") == 0;
    }
    return are_standard;
}

/* Some models make Sz a Pauli matrix. */
static bool has_standard_sz(const tnio_value *site) {
    const tnio_value *entries = tnio_value_get(tnio_value_get(site, "operators"), "Sz");
    const tnio_value *spin = tnio_value_get(site, "S");
    double largest = 0;
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        const tnio_value *entry = tnio_value_at(entries, i);
        bool is_diagonal =
            tnio_value_int(tnio_value_at(entry, 0)) == tnio_value_int(tnio_value_at(entry, 1));
        double value = is_diagonal ? tnio_value_float(tnio_value_at(entry, 2)) : 0;
        largest = value > largest ? value : largest;
    }
    return !entries || largest == (spin ? tnio_value_float(spin) : 0.5);
}

/* Whether the writer would build the same Site from the basis alone. */
static bool is_standard_site(const tnio_value *site) {
    static const struct {
        const char *class;
        double filling;
        const char *operators;
    } classes[] = {
        {"Site", 0, ""},
        {"SpinHalfSite", 0, "Sx Sy Sz Sp Sm Sigmax Sigmay Sigmaz"},
        {"SpinSite", 0, "Sx Sy Sz Sp Sm Sigmax Sigmay Sigmaz"},
        {"FermionSite", 0.5, "C Cd N dN dNdN"},
        {"SpinHalfFermionSite", 1, "Cu Cdu Cd Cdd JWu JWd Nu Nd Ntot NuNd dN Sx Sy Sz Sp Sm"},
        {"SpinHalfHoleSite", 1, "Cu Cdu Cd Cdd JWu JWd Nu Nd Ntot dN Sx Sy Sz Sp Sm"},
        {"BosonSite", 0, "B Bd N NN dN dNdN P"},
        {"ClockSite", 0, "X Xhc Xphc Z Zhc Zphc"}};
    const tnio_value *own = tnio_value_get(site, "operators");
    const tnio_value *labels = tnio_value_get(site, "state_labels");
    const char *class = text_member(site, "class");
    /* XXZChain builds its spins as plain Sites. */
    if (same_text(class, "Site") && tnio_value_count(labels) == 2 && tnio_value_get(labels, "up") &&
        tnio_value_get(labels, "down")) {
        class = "SpinHalfSite";
    }
    int64_t found = 0;
    while (found < COUNT_OF(classes) && !same_text(class, classes[found].class)) {
        found++;
    }
    bool is_standard = found < COUNT_OF(classes) && !tnio_value_get(site, "members") &&
                       has_standard_sz(site) &&
                       float_member(site, "filling") == classes[found].filling;
    for (int64_t i = 0; is_standard && i < tnio_value_count(own); i++) {
        const char *name = tnio_value_key(own, i);
        is_standard = is_listed(name, "Id JW") || is_listed(name, classes[found].operators);
    }
    /* A plain Site's labels are its basis. */
    return is_standard && (same_text(class, "Site") || has_standard_labels(labels));
}

static int32_t is_routine(const tnio_value *value) {
    bool is_chain = tnio_value_get(value, "grouped") != NULL;
    bool is_pipe = tnio_value_get(value, "legs") != NULL;
    if (is_pipe || (tnio_value_count(value) == 1 && text_member(value, "class"))) {
        return true;
    }
    return is_chain ? int_member(value, "grouped") == 1 && !tnio_value_get(value, "dipoles")
                    : is_standard_site(value);
}

const tnio_attribute tenpy_attribute = {.struct_size = sizeof tenpy_attribute,
                                        .interface = TNIO_ATTRIBUTE_INTERFACE,
                                        .id = "tenpy",
                                        .summary = "the local basis from a TeNPy Site's labels",
                                        .basis = basis,
                                        .is_routine = is_routine,
                                        .lasting_key = "class"};
