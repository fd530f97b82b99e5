/* Withdraws what a chain's canonical form claims falsely. */

#include "core/convert/steps.h"

tnio_status test_form(shaping *self, tnio_chain *chain, tnio_error **err) {
    int64_t left_end = 0;
    int64_t right_start = 0;
    tnio_chain_isometries(chain, &left_end, &right_start);
    for (int64_t i = 0; has_plain_charges(chain->symmetry) && i < chain_length(chain); i++) {
        int32_t holds = true;
        if (i < left_end || i >= right_start) {
            int64_t bond = tnio_chain_axis(chain, i, i < left_end ? TNIO_RIGHT : TNIO_LEFT);
            TRY_AT(tnio_tensor_test_isometry(tnio_chain_site(chain, i), bond, &holds, err), err,
                   "site %" PRId64, i);
        }
        if (!holds) {
            TRY(tnio_chain_set_form(chain, TNIO_FORM_UNKNOWN, 0, 0, err));
            return shaping_note(self, err,
                                "its canonical form is dropped, as site %" PRId64
                                " is not the isometry that it claims",
                                i);
        }
    }
    return TNIO_OK;
}
