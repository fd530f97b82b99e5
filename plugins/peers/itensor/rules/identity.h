/* An index's id, tags and prime level, which a leg keeps in its attribute "itensor". */
#pragma once

#include "support/support.h"

/* ---- identity.c ------------------------------------------------------------------------------ */

/* That attribute, or NULL. */
tnio_value *itensor_stored_identity(const tnio_leg *leg);
/* Of a leg's sectors. It shows whether a stored identity still means that leg. */
uint64_t itensor_space_fingerprint(const tnio_leg *leg);
/* Adds the fingerprint to the identity of a QN index. */
tnio_status itensor_record_space(tnio_leg *leg, tnio_error **err);
/* Appends the tags in one order, whichever they were stored in. */
tnio_status itensor_sort_tags(const char *text, buffer *out, tnio_error **err);
bool itensor_has_tag(const tnio_leg *leg, const char *wanted);

/* One end of an index. A buffer of them is freed by itensor_ends_clear. */
typedef struct itensor_end {
    uint64_t id;
    int64_t plev;
    int64_t place, mark; /* the caller's own */
    buffer sorted_tags;
} itensor_end;

tnio_status itensor_ends_add(buffer *ends, itensor_end end, const char *tags, tnio_error **err);
/* Puts the ends of each index side by side. */
void itensor_ends_sort(buffer *ends);
/* Of sorted ends, the first after `first` that belongs to another index. */
int64_t itensor_ends_next(const buffer *ends, int64_t first);
void itensor_ends_clear(buffer *ends);

/* ---- roles.c --------------------------------------------------------------------------------- */

/* Adds `count` sites, whose legs all have identities, to an empty chain. */
tnio_status itensor_add_sites(tnio_chain *chain, int64_t count, tnio_tensor *const *sites,
                              tnio_error **err);
/* A limit outside the chain claims nothing, and nor do limits that cross. */
tnio_status itensor_set_limits(tnio_chain *chain, int64_t llim, int64_t rlim, tnio_error **err);
