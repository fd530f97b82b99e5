/* What a chain's canonical form claims. */
#ifndef TNIO_SUPPORT_FORM_H
#define TNIO_SUPPORT_FORM_H

#include <tnio/tnio.h>

#include "support/checked.h"

/* The left isometries end at `*left_end`, and the right ones start at `*right_start`. */
static inline void claimed_isometries(const tnio_chain *chain, int64_t *left_end,
                                      int64_t *right_start) {
    int64_t length = tnio_chain_num_sites(chain);
    int64_t a = 0;
    int64_t b = 0;
    int32_t form = tnio_chain_form(chain, &a, &b);
    a = min_i64(a, length);
    *left_end = form == TNIO_FORM_LEFT ? length : form >= TNIO_FORM_MIXED ? a : 0;
    *right_start = form == TNIO_FORM_RIGHT     ? 0
                   : form == TNIO_FORM_MIXED   ? a + 1
                   : form == TNIO_FORM_PARTIAL ? b
                                               : length;
}

#endif
