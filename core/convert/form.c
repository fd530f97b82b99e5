/* Withdraws what a chain's canonical form claims falsely. */
#include "support/form.h"

#include "core/convert/steps.h"
#include "support/isometry.h"

static tnio_status test_site(const tnio_chain *chain, int64_t index, int32_t role, bool *holds,
                             tnio_error **err) {
    SCOPED(tensor, loaded);
    TRY_AT(tnio_tensor_fetch(tnio_chain_site(chain, index), &loaded, err), err, "site %" PRId64,
           index);
    return test_isometry(loaded, tnio_chain_axis(chain, index, role), holds, err);
}

tnio_status test_form(shaping *self, tnio_chain *chain, tnio_error **err) {
    int64_t left_end = 0;
    int64_t right_start = 0;
    claimed_isometries(chain, &left_end, &right_start);
    for (int64_t i = 0; has_plain_charges(chain->symmetry) && i < chain_length(chain); i++) {
        bool holds = true;
        if (i < left_end || i >= right_start) {
            TRY(test_site(chain, i, i < left_end ? TNIO_RIGHT : TNIO_LEFT, &holds, err));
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
