/* The steps that bring an object into a format's shape. None changes the state. Those on chains
 * change a private copy in place. Each file below uses only those before it. */
#pragma once

#include "core/convert/shaping.h"

/* ---- charges.c, basis.c: what the user's options ask for --------------------------------------
 */

bool changes_charges(const tnio_job *job);
tnio_status change_charges(shaping *self, object *changed, tnio_error **err);
/* Nests the charges as `shape` does, which has the same kinds, or none to drop them all. */
tnio_status nest_charges(shaping *self, const tnio_symmetry *shape, object *changed,
                         tnio_error **err);
/* `chain` is NULL for any other object. */
tnio_status change_basis(shaping *self, tnio_chain *chain, tnio_error **err);
/* Puts the physical axes of a site's edit into the format's order. */
tnio_status order_basis(const shaping *self, const int32_t *roles, tensor_edit *edit,
                        tnio_error **err);
/* In place of the order_states of a format that drops bases. They give the standard order to
 * fermions of equal charge, and to any known states of a leg without charges. */
tnio_status order_tied_fermions(tnio_job *job, const tnio_tensor *tensor, int64_t axis,
                                int64_t *order, tnio_error **err);
tnio_status order_dense_states(tnio_job *job, const tnio_tensor *tensor, int64_t axis,
                               int64_t *order, tnio_error **err);

/* Whether the leg or its charges say which state each index is, so that their order is no news. */
tnio_status knows_states(const tnio_leg *leg, bool *knows, tnio_error **err);
/* The states that a restriction takes a leg with these sectors to have, or NULL. */
tnio_status guess_basis(const tnio_leg *leg, bool has_fermions, int32_t *certainty,
                        tnio_basis **out, tnio_error **err);
/* Appends the first basis of the chain that the target cannot hold, nor imply by its charges. */
tnio_status find_lost_basis(const shaping *self, const tnio_chain *chain, buffer *out,
                            bool *are_all_implied, tnio_error **err);

/* ---- axes.c ---------------------------------------------------------------------------------- */

/* Puts a site's axes in the standard order, and pads its missing bonds. */
tnio_status standardise_site(shaping *self, tnio_chain *chain, int64_t index, tnio_error **err);
tnio_status standardise_axes(shaping *self, tnio_chain *chain, tnio_error **err);
/* Refuses a symmetry whose full arrays need more than zeros between the blocks. */
tnio_status trivial_for(const shaping *self, tnio_symmetry *symmetry, tnio_symmetry **out,
                        tnio_error **err);
/* Exchanges the legs of a matrix, and leaves a vector alone. */
tnio_status transpose_weights(shaping *self, tnio_tensor **weights, tnio_error **err);
/* Makes it one block of the symmetry `trivial`. */
tnio_status densify(shaping *self, tnio_symmetry *trivial, tnio_tensor **tensor, tnio_error **err);
tnio_status make_tensor_dense(shaping *self, tnio_tensor **tensor, tnio_error **err);
tnio_status make_chain_dense(shaping *self, tnio_chain *chain, tnio_error **err);

/* ---- scale.c, absorb.c: factors go into the sites -------------------------------------------- */

/* Multiplies the missing power of a vector of weights into the site after its bond. What that has
 * no room for goes to the prefactor and to the site before, or else the type is widened. */
tnio_status absorb_vector(shaping *self, tnio_chain *chain, int64_t bond, tnio_error **err);
/* Scales a matrix of weights against the prefactor, or widens it, if its product with the site
 * would be extreme. The bond's ends must agree. */
tnio_status level_matrix(shaping *self, tnio_chain *chain, int64_t bond, tnio_error **err);
/* It may change the prefactor. */
tnio_status absorb_weights(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status absorb_prefactor(shaping *self, tnio_chain *chain, tnio_error **err);

/* ---- flux.c ---------------------------------------------------------------------------------- */

/* Reverses every arrow of a chain whose physical legs all point the wrong way, so that they keep
 * their labels. */
tnio_status reverse_if_inverted(shaping *self, tnio_chain *chain, tnio_error **err);
bool has_flux(const tnio_chain *chain);
/* Removes a finite chain's outer bonds, whose charges go into the flux of the end sites. */
tnio_status drop_edges(shaping *self, tnio_chain *chain, tnio_error **err);
/* Gives the bonds the directions (out, in), and moves every flux to the left edge. */
tnio_status move_flux_to_edge(shaping *self, tnio_chain *chain, tnio_error **err);
/* Whether it is a finite state with plain charges and both outer bonds, of dimension 1. */
bool has_closed_edges(const tnio_chain *chain);
bool is_edge_charged(const tnio_chain *chain, int32_t role);
/* Makes a charged left edge dual, so that its label is the charge that it brings to the state. */
tnio_status dualise_left_edge(shaping *self, tnio_chain *chain, tnio_error **err);
/* Moves the charge of a closed left edge into the first site's flux. */
tnio_status neutralise_left_edge(shaping *self, tnio_chain *chain, tnio_error **err);

/* ---- mpo.c ----------------------------------------------------------------------------------- */

/* Whether it has channels, a wide edge or an implied conjugate. */
bool is_open_mpo(const tnio_chain *chain);
/* Or stands for itself plus its conjugate. */
bool has_channels(const tnio_chain *chain);
/* Both need the standard axes. */
tnio_status close_edges(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status add_hermitian_conjugate(shaping *self, tnio_chain *chain, tnio_error **err);

/* ---- legs.c: directions, the order of sectors and states, and blocks ------------------------- */

/* Whether shape_legs will change a bond in a way that its weights cannot follow. */
bool disturbs_weights(const shaping *self, const tnio_chain *chain);
tnio_status shape_legs(shaping *self, tnio_chain *chain, tnio_error **err);
/* Puts the physical states in the order of the format's library. */
tnio_status order_physical_states(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status drop_leg_names(shaping *self, tnio_chain *chain, tnio_error **err);
/* For a lone tensor, it is all that `needs` asks for, but the scalar type. */
tnio_status shape_tensor(shaping *self, tnio_tensor **tensor, tnio_error **err);

/* ---- edges.c, crossings.c: networks ---------------------------------------------------------- */

/* Checks the edges, and makes their ends contract index by index. The calls below need that. */
tnio_status align_edges(shaping *self, tnio_network *network, tnio_error **err);
/* The vectors with `most_rank` 1, and all with 2. */
tnio_status absorb_edge_weights(shaping *self, tnio_network *network, int64_t most_rank,
                                tnio_error **err);
/* Once its nodes have it. */
void set_network_symmetry(tnio_network *network, tnio_symmetry *symmetry);
/* These two align the edges themselves. */
tnio_status make_network_dense(shaping *self, tnio_network *network, tnio_error **err);
tnio_status shape_network(shaping *self, tnio_network *network, tnio_error **err);

/* Two edges without a common node, which give -1 where both are odd. */
typedef struct crossing {
    int64_t edges[2];
} crossing;

/* Puts signs into the nodes of a fermionic network, so that their plain product is the state but
 * for the `crossings` that it lists. These depend on the `order` in which it takes the nodes, which
 * may be NULL for their own. */
tnio_status resolve_signs(shaping *self, tnio_network *network, const int64_t *order,
                          buffer *crossings, tnio_error **err);
/* Adds a matrix of signs for each crossing to the full arrays of `graded`, which have no weights.
 */
tnio_status add_swap_gates(const tnio_network *graded, const buffer *crossings, tnio_network *dense,
                           tnio_error **err);
/* With its fermionic kinds in the gauge of networks, or else in the first of their own. The two
 * agree on sites that multiply like plain matrices. */
tnio_status regauge_symmetry(tnio_symmetry *symmetry, bool is_graded, tnio_symmetry **out,
                             tnio_error **err);
/* A tensor that is not fermionic stays as it is. */
tnio_status regauge_tensor(const tnio_tensor *tensor, tnio_symmetry *symmetry, tnio_tensor **out,
                           tnio_error **err);

/* ---- member.c, fermions.c, restrict.c: to the Abelian subgroup --------------------------------
 */

typedef struct chosen_member {
    int32_t edge;  /* TNIO_LEFT or TNIO_RIGHT */
    int64_t index; /* on that edge */
    int64_t count; /* of the multiplet's members; 1 if nothing is left out */
    double _Complex factor;
} chosen_member;

/* It may turn the edge. */
tnio_status choose_member(shaping *self, tnio_coupler *coupler, tnio_chain *chain,
                          chosen_member *out, tnio_error **err);
/* Refuses a fermionic object unless its plain product is its Jordan-Wigner form. */
tnio_status require_no_signs(const object *source, tnio_error **err);
struct restriction;
/* Puts the charge that counts fermions first, and drops a parity that a number implies. */
tnio_status choose_fermion_charges(const tnio_chain *chain, struct restriction *how,
                                   tnio_error **err);
/* For a non-Abelian or fermionic object. It becomes dense if the format needs that, or if `wanted`
 * is trivial. `wanted` is the user's option, and may be NULL. */
tnio_status restrict_object(shaping *self, const tnio_symmetry *wanted, object *changed,
                            tnio_error **err);

/* ---- usual_sites.c: for a chain that was a network ------------------------------------------- */

/* Reversed fermions become the usual ones, or are refused. They must have no flux. */
tnio_status unreverse_fermions(shaping *self, tnio_chain *chain, tnio_error **err);
/* Spins get 2 Sz or the parity of their ups, and electrons their number and 2 Sz. */
tnio_status use_usual_charges(shaping *self, tnio_chain *chain, tnio_error **err);
/* If the network's view says that its bosonic charges count each site's states from 0, this names
 * the sites that have no basis, with a note, and gives spins their usual charges. */
tnio_status adopt_foreign_sites(shaping *self, const tnio_network *network, tnio_chain *chain,
                                tnio_error **err);

/* ---- symmetry.c ------------------------------------------------------------------------------ */

/* Applies the options for the symmetry, the charges and the basis. It restricts first, if
 * `must_restrict` or if they ask for other kinds. */
tnio_status apply_options(shaping *self, bool must_restrict, object *changed, tnio_error **err);

/* ---- steps.c --------------------------------------------------------------------------------- */

/* All that `needs` asks for, but scalar types and a true form. */
tnio_status shape_chain(shaping *self, tnio_chain *chain, tnio_error **err);
/* Withdraws what the canonical form claims falsely. It reads the sites, so it comes last. */
tnio_status test_form(shaping *self, tnio_chain *chain, tnio_error **err);

/* ---- to_chain.c, to_network.c: another kind of object for the same state --------------------- */

/* As tnio_network_to_chain and tnio_chain_to_network. Of `outer` they take the job, the path and
 * what the format says of sites. */
tnio_status network_to_chain(const shaping *outer, const tnio_network *network, int32_t kind,
                             tnio_chain **out, tnio_error **err);
tnio_status chain_to_network(const shaping *outer, const tnio_chain *source, tnio_network **out,
                             tnio_error **err);
