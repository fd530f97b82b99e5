/* Inside the helper program. */
#ifndef TNIO_CORE_SERVE_H
#define TNIO_CORE_SERVE_H

#include "core/base/base.h"

/* process.c */
bool is_helper(void);
/* From now, the helper may use this much processor time before it is ended. */
void allow_seconds(int64_t seconds);

/* serve.c: answers requests until the program is gone. */
_Noreturn void serve(void);

#endif
