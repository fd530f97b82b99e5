/* Saving objects so that YASTN's own operators suit them. */
#pragma once

#include "plugins/formats/hdf5/yastn/yastn.h"

/* How one object is written. */
typedef struct yastn_plan {
    const char *path;          /* borrowed */
    const tnio_tensor *tensor; /* borrowed; NULL for a chain */
    /* With tnio's axes and directions for sites, sorted sectors and no flux. */
    tnio_chain *chain;
    yastn_symmetry symmetry;
    const yastn_site *site; /* may be NULL */
    bool had_usual_charges;
    bool is_symmetry_guessed, is_site_guessed; /* by the open of the source */
    bool has_bases;
} yastn_plan;

/* Fills the zeroed `out` for an object of a fitted document, and notes what it loses. The caller
 * frees its chain, after a failure too. */
tnio_status yastn_make_plan(tnio_job *job, const tnio_document *document, int64_t index,
                            yastn_plan *out, tnio_error **err);

tnio_status yastn_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                       tnio_error **err);
