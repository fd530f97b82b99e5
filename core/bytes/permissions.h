/* Who may open a file that takes another's place. */
#pragma once

#include <sys/stat.h>

#include "core/base/base.h"

/* Gives the new file or directory `fd`, which only its owner can open so far, the owner, mode, ACLs
 * and user's attributes of the one at `old_path`. Where that is impossible, it gives less. */
tnio_status inherit_permissions(int fd, const char *old_path, const struct stat *old,
                                tnio_error **err);
