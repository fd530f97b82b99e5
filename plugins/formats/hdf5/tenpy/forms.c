/* TeNPy believes the forms and singular values that it loads, so a state gets true ones. Those that
 * TeNPy saved itself stay as they are, however far truncation has taken them from the truth. */
#include "plugins/formats/hdf5/tenpy/saving.h"

static bool has_named_form(const tnio_chain *chain, int64_t index) {
    double left = 0;
    double right = 0;
    tnio_chain_exponents(chain, index, &left, &right);
    return left == 0.5 ? right == 0.5 : (left == 0 || left == 1) && (right == 0 || right == 1);
}

static bool has_tenpys_forms(const tnio_chain *chain) {
    int64_t first_bond = tnio_chain_boundary(chain) == TNIO_FINITE;
    double imaginary = 0;
    tnio_chain_prefactor(chain, NULL, &imaginary);
    /* Without a bond, nothing shows whether the form was None. */
    bool has_them = tnio_value_get(tnio_chain_attributes(chain), "tenpy") && imaginary == 0 &&
                    tnio_chain_num_sites(chain) > first_bond;
    for (int64_t i = 0; has_them && i < tnio_chain_num_sites(chain); i++) {
        has_them = has_named_form(chain, i) && (i < first_bond || tnio_chain_weights(chain, i));
    }
    return has_them;
}

static tnio_status apply(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    if (tnio_chain_kind(chain) != TNIO_MPS || has_tenpys_forms(chain)) {
        *out = tnio_chain_retain(chain);
        return TNIO_OK;
    }
    const tnio_step *step = NULL;
    TRY(tnio_context_find(tnio_job_context(job), TNIO_STEP_INTERFACE, "tnio.schmidt_form",
                          (const void **)&step, err));
    return step->apply(job, chain, out, err);
}

const tnio_step tenpy_forms_step = {
    .struct_size = sizeof tenpy_forms_step,
    .interface = TNIO_STEP_INTERFACE,
    .id = "tenpy.forms",
    .summary = "takes tnio.schmidt_form, unless a state has the forms that TeNPy gave it",
    .apply = apply};
