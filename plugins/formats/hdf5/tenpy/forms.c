/* TeNPy believes the forms and singular values that it loads, so a state gets true ones. Those that
 * TeNPy saved itself stay as they are, however far truncation has taken them from the truth. */
#include "plugins/formats/hdf5/tenpy/saving.h"

static bool has_tenpys_forms(const tnio_chain *chain) {
    int64_t first_bond = tnio_chain_boundary(chain) == TNIO_FINITE;
    double imaginary = 0;
    tnio_chain_scaled_prefactor(chain, NULL, &imaginary, NULL);
    /* A chain without an inner bond has no weights to show that TeNPy's form was not None. */
    bool has_them = tnio_value_get(tnio_chain_attributes(chain), "tenpy") && imaginary == 0 &&
                    tnio_chain_num_sites(chain) > first_bond && has_named_forms(chain);
    for (int64_t i = first_bond; has_them && i < tnio_chain_num_sites(chain); i++) {
        has_them = tnio_chain_weights(chain, i) != NULL;
    }
    return has_them;
}

/* TeNPy's norm is a double, and sites in a canonical form can take none of it. */
static tnio_status fit_norm(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    double real = 0;
    int64_t exponent = 0;
    tnio_chain_scaled_prefactor(chain, &real, NULL, &exponent);
    if (exponent == 0) {
        *out = tnio_chain_retain(chain);
        return TNIO_OK;
    }
    if (!same_text(tnio_job_option(job, "lossy"), "true")) {
        return FAIL(err, TNIO_ERR_LOSSY,
                    "tenpy cannot hold its norm %g * 2^%" PRId64
                    "; --lossy (the option lossy=true) normalises the state",
                    real, exponent);
    }
    TRY(job_note(job, err,
                 "the state is normalised, since its norm %g * 2^%" PRId64 " fits no double", real,
                 exponent));
    TRY(tnio_chain_copy(chain, out, err));
    return tnio_chain_set_prefactor(*out, real < 0 ? -1 : 1, 0, err);
}

static tnio_status apply(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    if (tnio_chain_kind(chain) != TNIO_MPS) {
        *out = tnio_chain_retain(chain);
        return TNIO_OK;
    }
    const tnio_step *step = NULL;
    SCOPED(chain, canonical);
    if (!has_tenpys_forms(chain)) {
        TRY(tnio_context_find(tnio_job_context(job), TNIO_STEP_INTERFACE, "tnio.schmidt_form",
                              (const void **)&step, err));
        TRY(step->apply(job, chain, &canonical, err));
    }
    return fit_norm(job, canonical ? canonical : chain, out, err);
}

const tnio_step tenpy_forms_step = {
    .struct_size = sizeof tenpy_forms_step,
    .flags = TNIO_STEP_TAKES_MULTIPLETS,
    .interface = TNIO_STEP_INTERFACE,
    .id = "tenpy.forms",
    .summary = "takes tnio.schmidt_form, unless a state has the forms that TeNPy gave it",
    .apply = apply};
