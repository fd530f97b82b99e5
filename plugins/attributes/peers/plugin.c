#include "plugins/attributes/peers/peers.h"

tnio_status try_basis(const char *kind, int64_t dim, const char *const *states, tnio_basis **out,
                      tnio_error **err) {
    SCOPED(error, misfit);
    return dim <= MAX_STATES && tnio_basis_new(kind, dim, states, out, &misfit) == TNIO_ERR_MEMORY
               ? FAIL_MEMORY(err)
               : TNIO_OK;
}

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

TNIO_LINKED_PLUGIN(peers, TNIO_PLUGIN_VERSION, &tenpy_attribute, &itensor_attribute,
                   &ariadnetor_attribute)
