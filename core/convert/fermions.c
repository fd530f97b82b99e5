/* What a fermionic state needs for its Jordan-Wigner form, and the charges that it has there. */
#include "core/convert/expand.h"
#include "core/convert/steps.h"

tnio_status require_no_signs(const object *source, tnio_error **err) {
    const tnio_chain *chain = source->chain;
    if (!chain || chain->kind != TNIO_MPS || chain->boundary != TNIO_FINITE) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "only a finite MPS of fermions has a known Jordan-Wigner form, and this is %s",
                    chain && chain->kind == TNIO_MPS ? "infinite" : object_phrase(source));
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        const char *reason = tnio_tensor_rank(tnio_chain_weights(chain, i)) == 2
                                 ? "the weights before it are a matrix"
                                 : tnio_chain_site_irregularity(chain, i);
        if (reason) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED,
                        "the fermionic signs of site %" PRId64 " are unknown, as %s", i, reason);
        }
    }
    return has_wide_edge(chain) ? FAIL(err, TNIO_ERR_UNSUPPORTED,
                                       "the fermionic signs of an edge wider than 1 are unknown")
                                : TNIO_OK;
}

/* Whether a kind counts particles, maybe modulo an even number, of which the physical sectors have
 * an odd number just where they are fermionic. */
static tnio_status implies_parity(const tnio_chain *chain, const coupled_kind *part, bool *out,
                                  tnio_error **err) {
    *out = !part->data && symmetry_modulus(part->kind) % 2 == 0;
    for (int64_t i = 0; *out && i < chain_length(chain); i++) {
        const tnio_leg *leg = tnio_chain_leg(chain, i, TNIO_PHYSICAL);
        for (int64_t sector = 0; sector < leg->num_sectors; sector++) {
            int32_t parity = 0;
            int64_t number = leg_label(leg, sector)[part->at];
            TRY(tnio_sector_describe(chain->symmetry, leg_label(leg, sector), NULL, &parity, err));
            *out &= number >= 0 && number % 2 == parity;
        }
    }
    return TNIO_OK;
}

tnio_status choose_fermion_charges(const tnio_chain *chain, restriction *how, tnio_error **err) {
    const tnio_coupler *coupler = how->coupler;
    const tnio_symmetry *all = coupler->subgroup;
    const coupled_kind *parity = NULL;
    const coupled_kind *number = NULL;
    for (int64_t i = 0; i < chain->symmetry->num_kinds; i++) {
        const coupled_kind *part = &coupler->kinds[i];
        bool is_number = false;
        if (part->kind->is_fermionic) {
            /* Two parities, or a kind that holds more than one, are left as they are. */
            if (parity || !part->kind->is_abelian || part->weight_width != 1) {
                return TNIO_OK;
            }
            parity = part;
        }
        TRY(implies_parity(chain, part, &is_number, err));
        if (is_number && !part->kind->is_fermionic &&
            (!number || (symmetry_modulus(number->kind) && !symmetry_modulus(part->kind)))) {
            number = part;
        }
    }
    SCOPED_SYMMETRIES(kinds);
    TRY_MEMORY(symmetry_list_allocate(&kinds, all->num_kinds), err);
    if (!parity || all->width != all->num_kinds) {
        return TNIO_OK;
    }
    int64_t count = 1;
    how->columns[0] = (number ? number : parity)->weight_at;
    if (number) {
        TRY(symmetry_copy_kind(number->kind, &kinds.items[0], err));
        TRY(tnio_symmetry_set_counts_fermions(kinds.items[0], true, err));
    } else {
        kinds.items[0] = tnio_symmetry_retain(all->kinds[parity->weight_at]);
    }
    for (int64_t i = 0; i < all->num_kinds; i++) {
        if (i != how->columns[0] && i != parity->weight_at) {
            how->columns[count] = i;
            kinds.items[count++] = tnio_symmetry_retain(all->kinds[i]);
        }
    }
    tnio_symmetry_free(TAKE(how->symmetry));
    return symmetry_combine(all->ctx, count, kinds.items, &how->symmetry, err);
}
