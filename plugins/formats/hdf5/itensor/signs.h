/* After enable_auto_fermion(), Julia gives a sign to every exchange of two odd indices. The numbers
 * of a chain then differ from the plain (Jordan-Wigner) ones by one sign for each block. The same
 * signs convert in both directions. Nothing here needs a session. */
#ifndef TNIO_HDF5_ITENSOR_SIGNS_H
#define TNIO_HDF5_ITENSOR_SIGNS_H

#include <stdbool.h>
#include <tnio/format.h>

/* The option, and the attribute in which a save records the mode. */
#define ITENSOR_SIGNS "fermion_signs"

/* What the signs of one site depend on. `fermionic` has a bit for each charge that counts them. */
typedef struct itensor_sign_rule {
    uint32_t fermionic;
    int64_t axes[TNIO_EXTRA];         /* by role, or -1 */
    const tnio_leg *legs[TNIO_EXTRA]; /* as they are in the file, or NULL */
    bool is_rest_odd;                 /* the total flux of the sites to the right */
} itensor_sign_rule;

bool itensor_asks_automatic_signs(const tnio_job *job);
uint32_t itensor_fermionic_charges(const tnio_symmetry *symmetry);
bool itensor_is_odd(uint32_t fermionic, const int64_t *label);
bool itensor_has_odd_sector(uint32_t fermionic, const tnio_tensor *tensor);
bool itensor_has_odd_site(uint32_t fermionic, const tnio_chain *chain);

/* Refuses an object that the rule does not cover. `chain` is NULL for a lone tensor. */
tnio_status itensor_check_signs(const tnio_chain *chain, tnio_error **err);
/* A tensor that reads `site`, of a chain that passed this check, and changes the signs. */
tnio_status itensor_sign_site(const itensor_sign_rule *rule, tnio_tensor *site, tnio_tensor **out,
                              tnio_error **err);
/* The plain form of a chain that was read with automatic signs. */
tnio_status itensor_sign_chain(const tnio_chain *chain, tnio_chain **out, tnio_error **err);
/* Whether that form exists, and differs from `chain` by more than one overall sign. */
tnio_status itensor_signs_matter(const tnio_chain *chain, bool *out, tnio_error **err);

#endif
