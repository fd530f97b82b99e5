/* What all steps of conversion share. */
#pragma once

#include "core/base/job.h"
#include "core/convert/remap.h"
#include "core/model/object.h"

/* The conversion of one object. */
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
    const char *named_sites;        /* their kind, if the format's options say it */
    const char *const *steps;       /* the format's; may be NULL */
    const char *early_step;         /* the one of them that was taken on reduced blocks, or NULL */
    bool has_company;        /* the document has other states, for which an option may be meant */
    bool took_member;        /* that option has had its effect */
    bool has_imposed;        /* a symmetry */
    bool has_explicit_signs; /* in its numbers, so that Abelian fermions move as bosons do */
    bool can_name_sites;     /* the format has an option for that */
    bool changed;
} shaping;

static inline bool is_bond(int32_t role) {
    return role == TNIO_LEFT || role == TNIO_RIGHT;
}

static inline bool is_physical(int32_t role) {
    return role == TNIO_PHYSICAL || role == TNIO_PHYSICAL_IN;
}

static inline bool has_wide_edge(const tnio_chain *chain) {
    return chain->boundary == TNIO_FINITE && (tnio_leg_dim(chain_edge(chain, TNIO_LEFT)) > 1 ||
                                              tnio_leg_dim(chain_edge(chain, TNIO_RIGHT)) > 1);
}

/* The direction of a role in the standard convention. */
static inline int32_t side_of(int32_t role) {
    return role == TNIO_LEFT || role == TNIO_PHYSICAL ? TNIO_OUT : TNIO_IN;
}

static inline int32_t needed_order(const shaping *self, const tnio_tensor *tensor) {
    return self->needs & TNIO_NEEDS_ROW_MAJOR      ? TNIO_ROW_MAJOR
           : self->needs & TNIO_NEEDS_COLUMN_MAJOR ? TNIO_COLUMN_MAJOR
                                                   : tensor->order;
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

/* Replaces a site, which is then no isometry, and takes `tensor` over. */
void replace_scaled_site(shaping *self, tnio_chain *chain, int64_t index, tnio_tensor *tensor);

/* Takes from a map all that may describe the old charges or order of states. Sets `*had_any` if
 * that is worth a note. */
tnio_status clear_attributes(const shaping *self, tnio_value *attributes, bool *had_any,
                             tnio_error **err);
bool has_matrix_weights(const tnio_chain *chain);
/* Whether the names of a chain's legs say more than their roles: some differ from site to site. */
bool has_telling_names(const tnio_chain *chain);
/* Runs a plugin's step. The result may be `chain` itself, retained. */
tnio_status shaping_call(const shaping *self, const char *id, tnio_chain *chain, tnio_chain **out,
                         tnio_error **err);
/* The core has no linear algebra, so it runs the first step that has a TNIO_STEP_ flag. */
tnio_status shaping_call_flagged(const shaping *self, uint32_t flag, const char *does,
                                 tnio_chain *chain, tnio_chain **out, tnio_error **err);
