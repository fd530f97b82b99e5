/* The module `mps`: measurements on finite matrix product states. Link libtnio_mps.
 *
 * These work block by block and site by site, in double precision, and never form the full state.
 * Bond weights and the prefactor are part of a state. BLAS and LAPACK are loaded, from a plugin,
 * when they are first needed.
 *
 * Any symmetry will do. A non-Abelian or fermionic state is measured on its reduced blocks, if its
 * sites are (left out, physical out, right in); docs/guides/mps.md says what else is taken. Its
 * norm covers the whole multiplet, and a weight is the Schmidt value of each member of a multiplet.
 *
 * The rules of tnio.h apply. Chains are only read. `options` gives callbacks and "strict". */
#ifndef TNIO_MPS_H
#define TNIO_MPS_H

#include <tnio/tnio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* TNIO_ERR_OVERFLOW if the norm fits no double. */
TNIO_API tnio_status tnio_mps_norm(const tnio_chain *self, const tnio_options *options,
                                   double *norm, tnio_error **err);
/* For a norm of any size. It is minus infinity for the zero state. */
TNIO_API tnio_status tnio_mps_log10_norm(const tnio_chain *self, const tnio_options *options,
                                         double *logarithm, tnio_error **err);

/* Compares two states, which may differ in symmetry, conventions and the order of their bases.
 * Reports {"overlap": [real, imaginary] of <a|b>, "fidelity": |<a|b>|^2 / (<a|a> <b|b>), "norm_a",
 * "norm_b", "matched_by": "basis", "charge", "charge_then_order" or "order"}. The last two come
 * with a note. A number that fits no double is null; "log10_fidelity", "log10_norm_a" and
 * "log10_norm_b" give it then.
 *
 * States that differ in symmetry, gauge or edges are restricted to their Abelian subgroups first,
 * which needs coupling data. The option "member" then names the member of a multiplet. Without it,
 * that is the one with the other state's charges, or else the highest. */
TNIO_API tnio_status tnio_mps_overlap(const tnio_chain *a, const tnio_chain *b,
                                      const tnio_options *options, tnio_value **out,
                                      tnio_error **err);

/* Checks that bonds agree, numbers are finite, and claimed forms and Schmidt values are true. It
 * takes objects of any kind and symmetry, and a failed check is no error. Reports a list with, for
 * each object, {"path", "ok", "checks": [{"name", "result", "detail"}]}, and "norm",
 * "log10_norm" and "weights_error" where it could compute them. A result is "passed", "failed" or
 * "skipped". */
TNIO_API tnio_status tnio_mps_check(const tnio_document *self, const tnio_options *options,
                                    tnio_value **out, tnio_error **err);

/* How far a stored site is from a left (`side` TNIO_LEFT) or right (TNIO_RIGHT) isometry: the
 * largest magnitude in its Gram matrix less the identity. In a right isometry, each block counts
 * times the quantum dimension of its right sector over that of its left one. */
TNIO_API tnio_status tnio_mps_isometry_error(const tnio_chain *self, int64_t index, int32_t side,
                                             double *error, tnio_error **err);

/* The same state in Schmidt form, in memory. Every site is a right isometry with the exponents
 * (0, 1), the axes (left, physical, right) and the directions (out, out, in). Every inner bond has
 * its normalised Schmidt values as f64 weights, in the order of its indices. The prefactor is the
 * norm, whatever its size. Physical legs and attributes are kept. A left edge of several states
 * makes the first site the center. Non-Abelian and fermionic bonds keep their dual flags. */
TNIO_API tnio_status tnio_mps_canonicalize(const tnio_chain *self, const tnio_options *options,
                                           tnio_chain **out, tnio_error **err);

/* A list with one list for each inner bond: its normalised Schmidt values, descending. A
 * multiplet's is there once for each member, or just once if the chain has quantum dimensions that
 * are not whole. TNIO_ERR_LIMIT if that adds more than 2^23 values. A state that is a multiplet
 * itself gives the values of all its members together, with a note, unless the option "member"
 * names one. */
TNIO_API tnio_status tnio_mps_schmidt_values(const tnio_chain *self, const tnio_options *options,
                                             tnio_value **out, tnio_error **err);

/* A list of {"bond", "entropy", "schmidt_values"}. Bond i has i sites to its left, and the first is
 * 1. The entropy is von Neumann's, in nats. An infinite state has a bond after each site, and gives
 * its stored weights, normalised and descending, which only tnio_mps_check tests.
 *
 * "schmidt_values" are as above, and null past that limit. Reduced blocks also give "multiplets", a
 * list of {"sector", "dimension", "value"}. A state that is a multiplet has "of_all_members". */
TNIO_API tnio_status tnio_mps_entanglement(const tnio_chain *self, const tnio_options *options,
                                           tnio_value **out, tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
