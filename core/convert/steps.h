/* The steps that bring an object into a format's shape. None changes the state. Those on chains
 * change a private copy in place. */
#ifndef TNIO_CORE_STEPS_H
#define TNIO_CORE_STEPS_H

#include "core/base/job.h"
#include "core/convert/remap.h"
#include "core/model/chain.h"
#include "core/model/document.h"

/* One object on its way. */
typedef struct shaping {
    tnio_job *job;
    bool is_trial; /* gives no notes */
    const char *path;
    const char *target; /* the format's name, for messages */
    uint32_t holds, needs;
    uint32_t preferred; /* those of `needs` that the format can do without */
    int32_t (*order_basis)(const tnio_job *, const tnio_tensor *, int64_t, int64_t *);
    tnio_status (*order_states)(tnio_job *, const tnio_tensor *, int64_t, int64_t *, tnio_error **);
    const tnio_scalar_type *scalar; /* that the user asks for, or NULL */
    bool changed;
} shaping;

static inline bool is_bond(int32_t role) {
    return role == TNIO_LEFT || role == TNIO_RIGHT;
}

static inline bool is_physical(int32_t role) {
    return role == TNIO_PHYSICAL || role == TNIO_PHYSICAL_IN;
}

/* The direction of a role in the standard convention. */
static inline int32_t side_of(int32_t role) {
    return role == TNIO_LEFT || role == TNIO_PHYSICAL ? TNIO_OUT : TNIO_IN;
}

tnio_status shaping_note(shaping *self, tnio_error **err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Refuses a step that would need F or R symbols. */
tnio_status require_plain_charges(const shaping *self, const tnio_symmetry *symmetry,
                                  const char *step, tnio_error **err);
/* Replaces `*slot`, and takes `tensor` over. */
void shaping_replace(shaping *self, tnio_tensor **slot, tnio_tensor *tensor);
tnio_status shaping_apply(shaping *self, const tensor_edit *edit, tnio_tensor **slot,
                          tnio_error **err);

/* Takes from a map all that may describe the old charges or order of states. Sets `*had_any` if
 * that is worth a note. */
tnio_status clear_attributes(const shaping *self, tnio_value *attributes, bool *had_any,
                             tnio_error **err);
/* Whether the names of a chain's legs say more than their roles: some differ from site to site. */
bool has_telling_names(const tnio_chain *chain);
/* Runs a plugin's step. The result may be `chain` itself, retained. */
tnio_status shaping_call(const shaping *self, const char *id, tnio_chain *chain, tnio_chain **out,
                         tnio_error **err);

/* What the user's options ask for. `chain` is NULL for a lone tensor. */
bool changes_charges(const tnio_job *job);
tnio_status change_charges(shaping *self, object *changed, tnio_error **err);
tnio_status change_basis(shaping *self, tnio_chain *chain, tnio_error **err);
/* Puts the physical axes of a site's edit into the format's order. */
tnio_status order_basis(const shaping *self, const int32_t *roles, tensor_edit *edit,
                        tnio_error **err);

/* Whether the leg or its charges say which state each index is, so that their order is no news. */
tnio_status knows_states(const tnio_leg *leg, bool *knows, tnio_error **err);
/* Appends the first basis of the chain that the target cannot hold, nor imply by its charges. */
tnio_status find_lost_basis(const shaping *self, const tnio_chain *chain, buffer *out,
                            bool *are_all_implied, tnio_error **err);

/* Replaces a site, which is then no isometry, and takes `tensor` over. */
void replace_scaled_site(shaping *self, tnio_chain *chain, int64_t index, tnio_tensor *tensor);
/* Multiplies the missing power of a vector of weights into the site after its bond. What that has
 * no room for goes to the prefactor and to the site before, or else the type is widened. */
tnio_status absorb_vector(shaping *self, tnio_chain *chain, int64_t bond, tnio_error **err);
/* Scales a matrix of weights against the prefactor, or widens it, if its product with the site
 * would be extreme. The bond's ends must agree. */
tnio_status level_matrix(shaping *self, tnio_chain *chain, int64_t bond, tnio_error **err);
/* It may change the prefactor. */
tnio_status absorb_weights(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status absorb_prefactor(shaping *self, tnio_chain *chain, tnio_error **err);
/* Whether it has channels, a wide edge or an implied conjugate. */
bool is_open_mpo(const tnio_chain *chain);
/* Both need the standard axes. */
tnio_status close_edges(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status add_hermitian_conjugate(shaping *self, tnio_chain *chain, tnio_error **err);

/* Puts a site's axes in the standard order, and pads its missing bonds. */
tnio_status standardise_site(shaping *self, tnio_chain *chain, int64_t index, tnio_error **err);
/* Makes it one block of the symmetry `trivial`. */
tnio_status densify(shaping *self, tnio_symmetry *trivial, tnio_tensor **tensor, tnio_error **err);

/* Reverses every arrow of a chain whose physical legs all point the wrong way, so that they keep
 * their labels. */
tnio_status reverse_if_inverted(shaping *self, tnio_chain *chain, tnio_error **err);
/* Gives the bonds in a site's edit the directions (out, in). */
tnio_status turn_bonds(shaping *self, tnio_chain *chain, tensor_edit *edit, int64_t index,
                       tnio_error **err);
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

/* Reads the sites, so it comes last. */
tnio_status test_form(shaping *self, tnio_chain *chain, tnio_error **err);

/* All that `needs` asks for, but scalar types and a true form. */
tnio_status shape_chain(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status shape_tensor(shaping *self, tnio_tensor **tensor, tnio_error **err);

#endif
