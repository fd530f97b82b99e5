/* Choosing a format. Only the libraries of formats that might fit are loaded. */
#pragma once

#include "core/operations/settings.h"

/* Sets the job's format from the option "format", else from the input's content. */
tnio_status detect_input_format(tnio_job *job, tnio_input *input, tnio_error **err);
/* The format that can list the members of this file, if it is of a kind that is shared; or NULL. */
tnio_status find_lister(tnio_context *ctx, tnio_input *input, const tnio_format **out,
                        tnio_error **err);
/* Sets it from the option, else the suffix of `path` (which may be NULL), else the default. */
tnio_status choose_output_format(tnio_job *job, const char *path, tnio_error **err);
/* That, with the core's options read before it and the format's after it. */
tnio_status read_save_options(tnio_job *job, const char *path, tnio_error **err);

/* With its dot, or NULL. */
const char *suffix_of(const char *path);
/* These two take the manifest entries of registry_list. The first format with `suffix`, or NULL. */
const tnio_value *suffix_owner(const tnio_value *formats, const char *suffix);
tnio_status has_signature_of(const tnio_value *entry, tnio_input *input, bool *has,
                             tnio_error **err);
