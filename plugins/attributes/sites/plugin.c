#include "plugins/attributes/sites/sites.h"

static int32_t is_always_routine(const tnio_value *value) {
    (void)value;
    return true;
}

static const tnio_attribute ariadnetor_attribute = {
    .struct_size = sizeof ariadnetor_attribute,
    .interface = TNIO_ATTRIBUTE_INTERFACE,
    .id = "ariadnetor_scalar",
    .summary = "the scalar type of an ariadnetor chain without sites",
    .is_routine = is_always_routine};

static const tnio_attribute yastn_attribute = {.struct_size = sizeof yastn_attribute,
                                               .interface = TNIO_ATTRIBUTE_INTERFACE,
                                               .id = "yastn_guesses",
                                               .summary =
                                                   "what a YASTN file did not say of an object",
                                               .is_routine = is_always_routine};

TNIO_LINKED_PLUGIN(sites, TNIO_PLUGIN_VERSION, &tenpy_attribute, &itensor_attribute,
                   &ariadnetor_attribute, &yastn_attribute)
