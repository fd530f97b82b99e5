/* Kinds of file that people keep states in, and that no format reads. They are only named, in an
 * error that gives the way out. A format that is installed for one goes first. */
#pragma once

#include "core/operations/settings.h"

/* TNIO_ERR_FORMAT if the input starts like one of them. */
tnio_status refuse_foreign_input(tnio_input *input, tnio_error **err);
/* TNIO_ERR_UNSUPPORTED if `suffix`, which may be NULL, would pass `format` off as one of them. */
tnio_status refuse_foreign_suffix(const tnio_format *format, const char *suffix, tnio_error **err);
