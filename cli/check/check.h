/* `tnio plugins check`. Each check runs in a process of its own, so that a plugin's crash, hang,
 * exit or output becomes a finding. */
#pragma once

#include "cli/cli.h"
#include "modules/check/documents.h"

extern const check scalar_checks[], format_checks[];

/* isolate.c */
/* Puts "name", "result" and maybe "detail" into `out`. Fails only if it cannot start the check. */
tnio_status run_isolated(const check *which, subject target, tnio_value *out, tnio_error **err);
/* For use inside a check: what to blame if it ends now, and its "detail". */
void set_activity(const char *format, ...) __attribute__((format(printf, 1, 2)));
void set_detail(const char *text);

/* documents.c */
enum { NETWORK_SAMPLE = 5 };
/* Documents of growing demands. `*out` is NULL after the last. Only a native format must hold a
 * tensor without blocks, since no capability says whether another does. */
tnio_status sample_document(tnio_context *ctx, int64_t index, bool is_native, const char **name,
                            tnio_document **out, tnio_error **err);
