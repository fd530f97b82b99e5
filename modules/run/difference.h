/* How two configurations differ, and which differences the option "may_change" allows. */
#pragma once

#include "modules/run/common.h"

typedef struct comparison {
    tnio_value *allowed; /* a map from each name in "may_change" to whether it was met */
    int64_t count;       /* of the differences that are not allowed */
    buffer text;         /* those in words, up to a limit */
    buffer names;        /* the value of "may_change" that would allow these */
    buffer path;
} comparison;

#define SCOPED_COMPARISON(name) __attribute__((cleanup(comparison_clear))) comparison name = {0}

/* Of two checked configurations. `may_change` may be NULL. */
tnio_status compare_configs(comparison *self, const tnio_value *there, const tnio_value *here,
                            const char *may_change, tnio_error **err);
/* Appends the names in "may_change" that neither configuration has, in quotes. */
void list_unmet_names(const comparison *self, buffer *out);
void comparison_clear(comparison *self);
