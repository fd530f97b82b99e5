#include "plugins/attributes/peers/peers.h"

tnio_status try_basis(const char *kind, int64_t dim, const char *const *states, tnio_basis **out,
                      tnio_error **err) {
    SCOPED(error, misfit);
    return dim <= MAX_STATES && tnio_basis_new(kind, dim, states, out, &misfit) == TNIO_ERR_MEMORY
               ? FAIL_MEMORY(err)
               : TNIO_OK;
}

TNIO_LINKED_PLUGIN(peers, TNIO_PLUGIN_VERSION, &tenpy_attribute, &itensor_attribute)
