/* Attributes in which another library's reader has kept that library's own description. */
#include "core/model/chain.h"

enum { FREE_STATES = 64 };

static tnio_status find_reader(tnio_context *ctx, const char *key, const tnio_attribute **out,
                               tnio_error **err) {
    return registry_find_if_any(ctx, TNIO_ATTRIBUTE_INTERFACE, key, (const void **)out, err);
}

int32_t tnio_attributes_matter(tnio_context *ctx, const tnio_value *attributes, const char *kept) {
    for (int64_t i = 0; ctx && i < tnio_value_count(attributes); i++) {
        const char *key = tnio_value_key(attributes, i);
        const tnio_attribute *reader = NULL;
        SCOPED(error, failure);
        if (!key || (!same_text(key, kept) &&
                     (find_reader(ctx, key, &reader, &failure) != TNIO_OK || !reader ||
                      !reader->is_routine(tnio_value_at(attributes, i))))) {
            return true;
        }
    }
    return false;
}

static tnio_status read_basis(tnio_leg *leg, const tnio_value *attributes, tnio_error **err) {
    for (int64_t i = 0; !leg->basis && tnio_value_key(attributes, i); i++) {
        const tnio_attribute *reader = NULL;
        SCOPED(basis, found);
        TRY(find_reader(leg->symmetry->ctx, tnio_value_key(attributes, i), &reader, err));
        if (reader && reader->basis) {
            TRY(tnio_error_set(err, reader->basis(tnio_value_at(attributes, i), leg, &found, err),
                               NULL));
            TRY(tnio_leg_set_basis(leg, found, err));
        }
    }
    return TNIO_OK;
}

tnio_status tnio_chain_read_bases(tnio_chain *self, tnio_error **err) {
    ENTER(err, self);
    for (int64_t i = 0; self->symmetry->is_abelian && i < chain_length(self); i++) {
        const tnio_tensor *tensor = chain_site(self, i)->tensor;
        for (int32_t role = TNIO_PHYSICAL; role <= TNIO_PHYSICAL_IN; role++) {
            tnio_leg *leg = tnio_chain_leg(self, i, role);
            /* A basis costs memory for each state, so it must be one that the file pays for. */
            if (leg && leg->dim <= FREE_STATES + leg->num_sectors + tnio_tensor_size(tensor)) {
                TRY(read_basis(leg, &leg->attributes, err));
                TRY(read_basis(leg, &tensor->attributes, err));
            }
        }
    }
    return TNIO_OK;
}
