/* In ITensor a site's tag alone says what its states are, and they lie in the standard order. */
#include <stdio.h>

#include "plugins/attributes/peers/peers.h"

static bool has_tag(const char *tags, const char *wanted) {
    for (size_t length = 0; *tags; tags += length + (tags[length] == ',')) {
        length = strcspn(tags, ",");
        if (length == strlen(wanted) && strncmp(tags, wanted, length) == 0) {
            return true;
        }
    }
    return false;
}

static tnio_status basis(const tnio_value *value, const tnio_leg *leg, tnio_basis **out,
                         tnio_error **err) {
    int64_t dim = tnio_leg_dim(leg);
    char spin[32];
    (void)snprintf(spin, sizeof spin, dim % 2 ? "S=%" PRId64 : "S=%" PRId64 "/2",
                   dim % 2 ? dim / 2 : dim - 1);
    const struct {
        const char *tag, *kind;
        int64_t dim; /* 0: any that the kind has */
    } types[] = {{spin, "spin", 0},       {"S=½", "spin", 2},         {"SpinHalf", "spin", 2},
                 {"SpinOne", "spin", 3},  {"Fermion", "fermion", 0},  {"Electron", "electron", 0},
                 {"Elec", "electron", 0}, {"Hubbard", "electron", 0}, {"tJ", "tj", 0},
                 {"Qubit", "qubit", 0},   {"Clock", "clock", 0},      {"Z3", "clock", 3},
                 {"Boson", "boson", 0},   {"Qudit", "boson", 0}};
    const char *tags = text_member(value, "tags");
    for (size_t i = 0; tags && !*out && i < sizeof types / sizeof *types; i++) {
        if (has_tag(tags, types[i].tag) && (!types[i].dim || types[i].dim == dim)) {
            TRY(try_basis(types[i].kind, dim, NULL, out, err));
        }
    }
    return TNIO_OK;
}

/* An index's id means nothing outside ITensor. */
static int32_t is_routine(const tnio_value *value) {
    return text_member(value, "tags") != NULL;
}

const tnio_attribute itensor_attribute = {.struct_size = sizeof itensor_attribute,
                                          .interface = TNIO_ATTRIBUTE_INTERFACE,
                                          .id = "itensor",
                                          .summary = "the local basis from an ITensor index's tags",
                                          .basis = basis,
                                          .is_routine = is_routine};
