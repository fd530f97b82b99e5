/* What a check is. The library runs these in the caller's process, and the command each in a
 * process of its own. */
#pragma once

#include "support/support.h"

/* What a check is run on. All is borrowed. */
typedef struct subject {
    tnio_context *ctx; /* in which the library, if there is one, comes before all others */
    const char *library, *interface, *id;
    const void *vtable;
    const char *params; /* a sector kind's, such as "4,6", or NULL */
    int num_files;      /* to try a format on */
    char *const *files;
    const void *rule;      /* the check's */
    const char *directory; /* the check's to use; the library's may be NULL */
    /* Hears what to blame if the check ends now. May be NULL. */
    void (*on_activity)(const char *text);
    const char **skipped; /* takes the reason why the check cannot be made */
} subject;

/* It fails with a sentence that the plugin's author can act on. A list ends with a zeroed one. */
typedef struct check {
    const char *name;
    tnio_status (*run)(const subject *self, tnio_error **err);
    const void *rule; /* for a `run` that serves several checks */
} check;

extern const check sector_checks[], coupling_checks[];

#define FAULT(err, ...) FAIL(err, TNIO_ERR_PLUGIN, __VA_ARGS__)

void announce(const subject *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `reason` is static. */
static inline tnio_status skip_check(const subject *self, const char *reason) {
    *self->skipped = reason;
    return TNIO_OK;
}

/* Puts "name", "result" and maybe "detail" into `out`. `detail` may be NULL or empty. */
tnio_status put_finding(tnio_value *out, const check *which, const char *result, const char *detail,
                        tnio_error **err);

/* Fills the empty `out` with pointers to the coupling data of a kind, in the order in which the
 * core tries them. It loads every plugin. */
tnio_status list_couplings(tnio_context *ctx, const char *kind, buffer *out, tnio_error **err);
