/* The steps that bring an object into a format's shape. None changes the state. Those on chains
 * change a private copy in place. */
#ifndef TNIO_CORE_STEPS_H
#define TNIO_CORE_STEPS_H

#include "core/context/job.h"
#include "core/convert/remap.h"
#include "core/model/chain.h"

/* One object on its way. */
typedef struct shaping {
    tnio_job *job; /* NULL in a trial run, which gives no notes */
    const char *path;
    const char *target; /* the format's name, for messages */
    uint32_t holds, needs;
    uint32_t preferred; /* those of `needs` that the format can do without */
    bool changed;
} shaping;

tnio_status shaping_note(shaping *self, tnio_error **err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Refuses a step that would need F or R symbols. */
tnio_status require_plain_charges(const shaping *self, const tnio_symmetry *symmetry,
                                  const char *step, tnio_error **err);
/* Replaces `*slot`, and takes `tensor` over. */
void shaping_replace(shaping *self, tnio_tensor **slot, tnio_tensor *tensor);
tnio_status shaping_apply(shaping *self, const tensor_edit *edit, tnio_tensor **slot,
                          tnio_error **err);

tnio_status absorb_weights(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status absorb_prefactor(shaping *self, tnio_chain *chain, tnio_error **err);
/* Both need the standard axes. */
tnio_status close_edges(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status add_hermitian_conjugate(shaping *self, tnio_chain *chain, tnio_error **err);

/* Puts a site's axes in the standard order, and pads its missing bonds. */
tnio_status standardise_site(shaping *self, tnio_chain *chain, int64_t index, tnio_error **err);
/* Makes it one block of the symmetry `trivial`. */
tnio_status densify(shaping *self, tnio_symmetry *trivial, tnio_tensor **tensor, tnio_error **err);
/* Gives the bonds the directions (out, in), and moves every flux to the left edge. */
tnio_status move_flux_to_edge(shaping *self, tnio_chain *chain, tnio_error **err);

/* All that `needs` asks for, but scalar types. */
tnio_status shape_chain(shaping *self, tnio_chain *chain, tnio_error **err);
tnio_status shape_tensor(shaping *self, tnio_tensor **tensor, tnio_error **err);

#endif
