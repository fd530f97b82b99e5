/* The step that multiplies the weights of bonds into the sites. */
#include "core/convert/derived.h"
#include "core/convert/steps.h"

static tnio_status multiply_site(shaping *self, tnio_chain *chain, int64_t bond, tnio_tensor **out,
                                 tnio_error **err) {
    site *right = chain_site(chain, bond);
    TRY(require_plain_charges(self, chain->symmetry, "multiplying by a matrix", err));
    if (chain->symmetry->num_kinds == 0) {
        /* Dense legs contract however they are cut into sectors. */
        TRY(densify(self, chain->symmetry, &right->tensor, err));
        TRY(densify(self, chain->symmetry, &right->weights, err));
    }
    if (right->channels.id_left >= 0 || right->channels.id_right >= 0) {
        TRY(shaping_note(self, err, "the channels of bond %" PRId64 " are dropped", bond));
        right->channels = (channels){-1, -1};
    }
    return multiply_axis(right->tensor, tnio_chain_axis(chain, bond, TNIO_LEFT), right->weights,
                         out, err);
}

static tnio_status absorb_bond(shaping *self, tnio_chain *chain, int64_t bond, tnio_error **err) {
    const site *right = chain_site(chain, bond);
    double exponent = tnio_chain_missing_exponent(chain, bond);
    tnio_tensor *product = NULL;
    if (!tnio_chain_leg(chain, bond, TNIO_LEFT)) {
        TRY(standardise_site(self, chain, bond, err));
    }
    if (right->weights->pattern->rank == 1) {
        return absorb_vector(self, chain, bond, err);
    }
    if (exponent != 1) {
        return FAIL(
            err, TNIO_ERR_UNSUPPORTED,
            "they are a matrix, as in the middle of a sweep, and the state needs its power %g",
            exponent);
    }
    TRY(level_matrix(self, chain, bond, err));
    TRY(multiply_site(self, chain, bond, &product, err));
    replace_scaled_site(self, chain, bond, product);
    return TNIO_OK;
}

static bool needs_inverse(const tnio_chain *chain) {
    bool needed = false;
    for (int64_t bond = 0; bond < chain_length(chain); bond++) {
        needed |= tnio_tensor_rank(chain_site(chain, bond)->weights) == 2 &&
                  tnio_chain_missing_exponent(chain, bond) == -1;
    }
    return needed;
}

static tnio_status invert_matrices(shaping *self, tnio_chain *chain, tnio_error **err) {
    SCOPED(chain, inverted);
    TRY(shaping_call_flagged(self, TNIO_STEP_INVERTS_WEIGHTS, "inverts", chain, &inverted, err));
    TRY(tnio_chain_set_scaled_prefactor(chain, inverted->prefactor[0], inverted->prefactor[1],
                                        inverted->prefactor_exponent, err));
    for (int64_t i = 0; i < chain_length(chain); i++) {
        const site *from = chain_site(inverted, i);
        site *to = chain_site(chain, i);
        shaping_replace(self, &to->weights, tnio_tensor_retain(from->weights));
        to->left_exponent = from->left_exponent;
        to->right_exponent = from->right_exponent;
    }
    return TNIO_OK;
}

tnio_status absorb_weights(shaping *self, tnio_chain *chain, tnio_error **err) {
    if (needs_inverse(chain)) {
        TRY_AT(invert_matrices(self, chain, err), err, "cannot invert the matrices on its bonds");
    }
    bool bonds_agree = false;
    for (int64_t bond = 0; bond < chain_length(chain); bond++) {
        site *right = chain_site(chain, bond);
        double exponent = tnio_chain_missing_exponent(chain, bond);
        if (!bonds_agree && tnio_tensor_rank(right->weights) == 2 && exponent == 1) {
            TRY_AT(tnio_chain_check_bonds(chain, err), err, "cannot absorb the weights");
            bonds_agree = true;
        }
        if (right->weights && exponent != 0) {
            TRY_AT(absorb_bond(self, chain, bond, err), err,
                   "cannot absorb the weights of bond %" PRId64, bond);
        }
        shaping_replace(self, &right->weights, NULL);
    }
    for (int64_t i = 0; i < chain_length(chain); i++) {
        chain_site(chain, i)->left_exponent = chain_site(chain, i)->right_exponent = 0;
    }
    return TNIO_OK;
}
