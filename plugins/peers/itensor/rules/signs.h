/* After enable_auto_fermion(), Julia gives a sign to every exchange of two odd indices. The numbers
 * of a chain then differ from the plain (Jordan-Wigner) ones by one sign for each block. The same
 * signs convert in both directions. */
#pragma once

#include <stdbool.h>
#include <tnio/format.h>

/* The option, and the attribute in which a save records the mode. */
#define ITENSOR_SIGNS "fermion_signs"
#define ITENSOR_ASSUMED_SIGNS "assumed_signs"

bool itensor_asks_automatic_signs(const tnio_job *job);
/* A bit for each charge that counts fermions. */
uint32_t itensor_fermionic_charges(const tnio_symmetry *symmetry);
bool itensor_has_odd_sector(uint32_t fermionic, const tnio_tensor *tensor);
bool itensor_has_odd_site(uint32_t fermionic, const tnio_chain *chain);

/* `object` is such as "a lone tensor". */
tnio_status itensor_refuse_signs(const char *object, tnio_error **err);
/* Refuses one with odd sectors, if the job asks for automatic signs. */
tnio_status itensor_admit_lone_tensor(const tnio_job *job, const tnio_tensor *tensor,
                                      tnio_error **err);
/* Turns automatic signs into plain ones, or back. It refuses a chain that the rule does not cover.
 */
tnio_status itensor_sign_chain(uint32_t fermionic, const tnio_chain *chain, tnio_chain **out,
                               tnio_error **err);
/* Whether the rule covers `chain`, and changes it by more than one overall sign. */
tnio_status itensor_signs_matter(const tnio_chain *chain, bool *out, tnio_error **err);
