/* Removing and syncing files. Errors name no path. */
#ifndef TNIO_SUPPORT_FILES_H
#define TNIO_SUPPORT_FILES_H

#include <tnio/tnio.h>

/* In the name of every temporary: ".NAME.tnio-tmp-XXXXXXXX". */
#define TEMPORARY_MARK ".tnio-tmp-"

/* A file or a whole directory, without following links. What cannot be removed stays. */
void remove_tree(const char *path);
/* Syncs the file or directory that `fd` has open. It is no error that a file system cannot sync
 * directories. */
tnio_status sync_descriptor(int fd, tnio_error **err);

#endif
