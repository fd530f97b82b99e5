/* The life of a helper's process: it keeps nothing of the program's, and says why it dies. */
#pragma once

#include "core/base/base.h"

/* Turns this process into a helper, if these are the arguments with which one is started. */
bool become_helper(int32_t argc, char **argv);
bool is_helper(void);
/* From now, the helper may use this much processor time before it is ended. */
void allow_seconds(int64_t seconds);
