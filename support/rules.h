/* Small questions about legs, symmetries and chains that several libraries ask. */
#pragma once

#include <tnio/format.h>

#include "support/buffer.h"
#include "support/checked.h"
#include "support/fail.h"
#include "support/members.h"

/* 0 for the integers, and -1 if the labels of this kind are no integers modulo anything. */
static inline int64_t symmetry_modulus(const tnio_symmetry *kind) {
    int64_t minus_one = 0;
    return tnio_symmetry_width(kind) == 1 && tnio_symmetry_is_abelian(kind) &&
                   tnio_sector_dual(kind, &(int64_t){1}, &minus_one, NULL) == TNIO_OK
               ? minus_one + 1
               : -1;
}

/* Whatever their directions. The legs have one symmetry. */
static inline bool leg_same_sectors(const tnio_leg *a, const tnio_leg *b) {
    int64_t count = tnio_leg_num_sectors(a);
    return count == tnio_leg_num_sectors(b) &&
           compare_integers(tnio_leg_dims(a), tnio_leg_dims(b), count) == 0 &&
           compare_integers(tnio_leg_labels(a), tnio_leg_labels(b),
                            count * tnio_symmetry_width(tnio_leg_symmetry(a))) == 0;
}

/* Whether every site has the exponents of a left or right isometry, the symmetric form, a bare
 * Gamma or a center. TeNPy has a name for each. */
static inline bool has_named_forms(const tnio_chain *chain) {
    bool are_named = true;
    for (int64_t i = 0; i < tnio_chain_num_sites(chain); i++) {
        double left = 0;
        double right = 0;
        tnio_chain_exponents(chain, i, &left, &right);
        are_named &=
            left == 0.5 ? right == 0.5 : (left == 0 || left == 1) && (right == 0 || right == 1);
    }
    return are_named;
}

/* For whoever takes a chain or network with these attributes for the whole state. */
static inline tnio_status note_weights_apart(tnio_job *job, const tnio_value *attributes,
                                             tnio_error **err) {
    const char *name = text_member(attributes, "weights_apart");
    if (!name) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(text);
    TRY_MEMORY(
        buffer_printf(&text,
                      "the state is taken without the bond gauges that were saved beside it as "
                      "\"%.200s\"; unless it holds them already, save "
                      "tnio.from_quimb(psi, weights=gauges) in its place",
                      name),
        err);
    return tnio_job_note(job, text.data, err);
}
