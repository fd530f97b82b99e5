/* `tnio plugins check`. Each check runs in a process of its own, so that a plugin's crash, hang,
 * exit or output becomes a finding. */
#pragma once

#include "cli/cli.h"

/* What a check is run on. All is borrowed. */
typedef struct subject {
    const invocation *call;
    tnio_context *ctx; /* in which the library comes before all others */
    const char *library, *interface, *id;
    const void *vtable;
    const void *rule;      /* the check's */
    const char *directory; /* empty, and the check's to use */
} subject;

/* It fails with a sentence that the plugin's author can act on. A list ends with a zeroed one. */
typedef struct check {
    const char *name;
    tnio_status (*run)(const subject *self, tnio_error **err);
    const void *rule; /* for a `run` that serves several checks */
} check;

extern const check sector_checks[], scalar_checks[], format_checks[];

#define FAULT(err, ...) FAIL(err, TNIO_ERR_PLUGIN, __VA_ARGS__)

/* isolate.c */
/* Puts "name", "result" and maybe "detail" into `out`. Fails only if it cannot start the check. */
tnio_status run_isolated(const check *which, subject target, tnio_value *out, tnio_error **err);
/* For use inside a check: what to blame if it ends now, why it cannot be made, and its "detail". */
void set_activity(const char *format, ...) __attribute__((format(printf, 1, 2)));
tnio_status skip_check(const char *reason);
void set_detail(const char *text);

/* documents.c */
/* Adds a tensor whose numbers all differ, and are small. */
tnio_status add_sample_tensor(tnio_document *document, const char *path, tnio_symmetry *symmetry,
                              const char *scalar, int64_t count, const int64_t *labels,
                              tnio_error **err);
/* Documents of growing demands. `*out` is NULL after the last. */
tnio_status sample_document(tnio_context *ctx, int64_t index, const char **name,
                            tnio_document **out, tnio_error **err);
tnio_status format_options(const char *format, tnio_options **out, tnio_error **err);
tnio_status save_unsynced(const char *format, const tnio_document *document, const char *path,
                          tnio_error **err);
/* Through every installed native format. */
tnio_status check_round_trips(const subject *self, const tnio_document *document, tnio_error **err);
