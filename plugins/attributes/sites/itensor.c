/* In ITensor a site's tag alone says what its states are, and they lie in the standard order. */
#include "plugins/attributes/sites/sites.h"

static bool is_tag(const char *tag, const char *wanted) {
    return strcspn(tag, ",") == strlen(wanted) && strncmp(tag, wanted, strlen(wanted)) == 0;
}

static const char *next_tag(const char *tag) {
    tag += strcspn(tag, ",");
    return tag + (*tag == ',');
}

static bool has_tag(const char *tags, const char *wanted) {
    while (*tags && !is_tag(tags, wanted)) {
        tags = next_tag(tags);
    }
    return *tags;
}

/* The tags of site types, other than S=1/2, S=1 and so on. */
static const struct {
    const char *tag, *kind;
    int64_t dim; /* 0: any that the kind has */
} types[] = {{"S=½", "spin", 2},          {"SpinHalf", "spin", 2},
             {"SpinOne", "spin", 3},      {"Fermion", "fermion", 0},
             {"Electron", "electron", 0}, {"Elec", "electron", 0},
             {"Hubbard", "electron", 0},  {"tJ", "tj", 0},
             {"Qubit", "qubit", 0},       {"Clock", "clock", 0},
             {"Z3", "clock", 3},          {"Boson", "boson", 0},
             {"Qudit", "boson", 0}};

static tnio_status basis(const tnio_value *value, const tnio_leg *leg, tnio_basis **out,
                         tnio_error **err) {
    int64_t dim = tnio_leg_dim(leg);
    char spin[32];
    (void)snprintf(spin, sizeof spin, dim % 2 ? "S=%" PRId64 : "S=%" PRId64 "/2",
                   dim % 2 ? dim / 2 : dim - 1);
    const char *tags = text_member(value, "tags");
    if (tags && has_tag(tags, spin)) {
        TRY(try_basis("spin", dim, NULL, out, err));
    }
    for (int64_t i = 0; tags && !*out && i < COUNT_OF(types); i++) {
        if (has_tag(tags, types[i].tag) && (!types[i].dim || types[i].dim == dim)) {
            TRY(try_basis(types[i].kind, dim, NULL, out, err));
        }
    }
    return TNIO_OK;
}

static bool is_site_tag(const char *tag) {
    bool found = is_tag(tag, "Site") || strncmp(tag, "n=", 2) == 0 || strncmp(tag, "S=", 2) == 0 ||
                 strncmp(tag, "c=", 2) == 0;
    for (int64_t i = 0; i < COUNT_OF(types); i++) {
        found |= is_tag(tag, types[i].tag);
    }
    return found;
}

/* An index's id means nothing outside ITensor, and its algorithms make up the tags of bonds. */
static int32_t is_routine(const tnio_value *value) {
    const char *tags = text_member(value, "tags");
    if (!tags || has_tag(tags, "Link")) {
        return tags != NULL;
    }
    while (*tags && is_site_tag(tags)) {
        tags = next_tag(tags);
    }
    return !*tags;
}

const tnio_attribute itensor_attribute = {.struct_size = sizeof itensor_attribute,
                                          .interface = TNIO_ATTRIBUTE_INTERFACE,
                                          .id = "itensor",
                                          .summary = "the local basis from an ITensor index's tags",
                                          .basis = basis,
                                          .is_routine = is_routine};
