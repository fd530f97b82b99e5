/* What the pictures of tensors, chains and networks all need from their objects. */
#pragma once

#include "modules/plot/svg.h"

enum { WIDTH = 800 }; /* of every picture */

/* Passes a tensor's packed numbers to `take` as (real, imaginary) pairs, a few at a time. */
typedef void (*pairs_fn)(void *user, const double *pairs, int64_t count);
tnio_status read_pairs(const tnio_tensor *tensor, tnio_job *job, pairs_fn take, void *user,
                       tnio_error **err);

/* Does nothing after an error, so one check after a drawing is enough. */
svg_phrase sector_phrase(const tnio_symmetry *symmetry, const int64_t *label, tnio_error **err);
/* What a label's parts mean, such as "2*Sz" or "(N, SU2)". */
svg_phrase charge_names(const tnio_symmetry *symmetry);
/* Such as "symmetry U1", or "no symmetry". */
svg_phrase symmetry_phrase(const tnio_symmetry *symmetry);
/* Such as "1 site" or "2 sites". */
svg_phrase count_phrase(int64_t count, const char *noun);
/* Ends a picture and hands it over, unless drawing it failed. */
tnio_status finish_picture(buffer *svg, char **out, tnio_error **err);
/* A picture that has only its heading and a remark. */
tnio_status empty_picture(const char *title, const char *summary, const char *remark, char **out,
                          tnio_error **err);
