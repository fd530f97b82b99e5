/* What a context's reads have left out of files. It is kept by file and not on the objects, since
 * those go through other libraries before they are saved again. Safe from many threads. */
#pragma once

#include <sys/stat.h>

#include "core/operations/settings.h"

/* The option by which the format reads or writes one part of a file, or NULL. */
const tnio_option *keeping_option(const tnio_format *format);

/* After an open. `path` may be NULL. */
tnio_status reads_remember(const tnio_job *job, const tnio_document *document, const char *path,
                           const struct stat *file, tnio_error **err);
/* For the target of a save. `out` stays null if nothing can have been left out. Else it is a map:
 *   objects  the paths that were read, as keys, if any read took only one
 *   loss     a note of something skipped, if there was one
 *   hidden   whether its attributes came with an object that programs take without its document */
tnio_status reads_recall(const tnio_job *job, const char *path, const struct stat *file,
                         tnio_value *out, tnio_error **err);
