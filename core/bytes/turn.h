/* Saves to one path take turns, across threads, processes and nodes. Whoever creates the claim
 * .NAME.tnio-tmp-lock beside the target has the turn. It names its owner and the temporary, so the
 * next save can tell that the owner was killed, and remove both. */
#pragma once

#include "core/bytes/system.h"
#include "support/system/lock.h"

/* It starts zeroed, and must not be moved once it is taken. */
typedef struct turn {
    char *prefix; /* of the names of the claim and the temporary */
    char *claim;  /* NULL unless it is ours */
    file_lock lock;
    uint32_t unique;
} turn;

/* Waits as long as another save makes progress, or until the thread's CANCELLABLE job stops it. It
 * also removes what killed saves have left in the directory. `target` is absolute. */
tnio_status turn_take(turn *self, const char *target, tnio_error **err);
/* Instead, for a save that need not wait for others. */
tnio_status turn_skip(turn *self, const char *target, tnio_error **err);
/* The name for the temporary, to be freed. With `is_taken`, a new one in place of the last. */
tnio_status turn_name_temporary(turn *self, bool is_taken, char **out, tnio_error **err);
/* Fails if another save has taken us for dead. */
tnio_status turn_check(const turn *self, tnio_error **err);
void turn_end(turn *self);
