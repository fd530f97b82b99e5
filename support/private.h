/* What libtnio exports for its own programs: the command and the helper. This header is not
 * installed, and what it declares may change in any release. The rules of tnio.h apply. */
#pragma once

#include <tnio/format.h>

/* For a command line, where a pattern such as *.tnio can make an input the target. Refuses a target
 * that exists and is neither named like a file of the format that `options` choose, nor one. */
TNIO_API tnio_status tnio_private_check_suffix(tnio_context *ctx, const char *target,
                                               const tnio_options *options, tnio_error **err);

/* Does not return if these are the arguments with which libtnio starts its helper. */
TNIO_API void tnio_private_helper_main(int32_t argc, char **argv);

/* The text of the manifest that belongs beside a plugin library, as LIBRARY.json. */
TNIO_API tnio_status tnio_private_plugin_manifest(const char *path, char **out, tnio_error **err);
