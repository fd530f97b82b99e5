/* Changes to a folder. Each is atomic and durable, and first checks the folder's writer. */
#pragma once

#include "modules/run/folder.h"

tnio_status folder_write(const folder *self, const char *name, const buffer *content,
                         tnio_error **err);
tnio_status folder_move(const folder *self, const char *name, const folder *target,
                        const char *new_name, tnio_error **err);
/* A file or a whole tree. What cannot be deleted stays under a name that folder_clean knows. */
tnio_status folder_remove(const folder *self, const char *name, tnio_error **err);
/* Deletes the temporaries of killed saves to names that start with `prefix`. Only the one writer of
 * those may. */
tnio_status folder_clean(const folder *self, const char *prefix, tnio_error **err);
