#include "plugins/formats/hdf5/itensor/spin_class.h"

#include "support/support.h"

/* The attributes of a site that has two states and no charges, or NULL. */
static tnio_value *attributes_of_spin(const tnio_chain *chain, int64_t index) {
    tnio_tensor *site = tnio_chain_site(chain, index);
    const tnio_leg *leg = tnio_chain_leg(chain, index, TNIO_PHYSICAL);
    return tnio_leg_dim(leg) == 2 && tnio_symmetry_num_kinds(tnio_chain_symmetry(chain)) == 0
               ? tnio_tensor_attributes(site)
               : NULL;
}

static bool is_spin_class(const char *class) {
    return same_text(class, "SpinHalfSite") || same_text(class, "SpinSite");
}

const char *itensor_spin_class(const tnio_chain *chain) {
    const char *shared = NULL;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        const char *class =
            text_member(tnio_value_get(attributes_of_spin(chain, i), "tenpy"), "class");
        if (is_spin_class(class)) {
            if (shared && !same_text(shared, class)) {
                return NULL;
            }
            shared = class;
        }
    }
    return shared;
}

tnio_status itensor_restore_spin_class(tnio_chain *chain, const char *class, tnio_error **err) {
    for (int64_t i = 0; is_spin_class(class) && i < tnio_chain_num_sites(chain); i++) {
        tnio_value *attributes = attributes_of_spin(chain, i);
        if (attributes) {
            TRY(put_text(tnio_value_put(attributes, "tenpy", err), "class", class, err));
        }
    }
    return TNIO_OK;
}
