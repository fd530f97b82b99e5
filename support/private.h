/* What libtnio exports for its own programs: the command and the helper. This header is not
 * installed, and what it declares may change in any release. The rules of tnio.h apply. */
#pragma once

#include <tnio/format.h>

/* For a command line, where a pattern such as *.tnio can make an input the target. Refuses a target
 * that exists and is neither named like a file of the format that `options` choose, nor one. */
TNIO_API tnio_status tnio_private_check_suffix(tnio_context *ctx, const char *target,
                                               const tnio_options *options, tnio_error **err);

/* How a save with these options names and replaces files, once they are checked: {"suffix",
 * "has_directories", "may_replace"}. The suffix may be "", and `path` NULL. */
TNIO_API tnio_status tnio_private_plan_save(tnio_context *ctx, const char *path,
                                            const tnio_options *options, tnio_value **out,
                                            tnio_error **err);
/* The suffixes of the installed formats, each followed by a space. It loads no plugin. */
TNIO_API tnio_status tnio_private_list_suffixes(tnio_context *ctx, char **out, tnio_error **err);
/* The id (borrowed) of the format that an open of a file or directory would choose. */
TNIO_API tnio_status tnio_private_detect(tnio_context *ctx, const char *path, const char **id,
                                         tnio_error **err);

/* For a message: a static sentence that names the option "as", if the document has only plain
 * arrays and some look like a chain's sites. Else NULL. */
TNIO_API const char *tnio_private_suggest_chain(const tnio_document *self);
/* Puts a basis into the map `out`, as a description has it. */
TNIO_API tnio_status tnio_private_describe_basis(const tnio_basis *self, tnio_value *out,
                                                 tnio_error **err);

/* Does not return if these are the arguments with which libtnio starts its helper. */
TNIO_API void tnio_private_helper_main(int32_t argc, char **argv);

/* The text of the manifest that belongs beside a plugin library, as LIBRARY.json. */
TNIO_API tnio_status tnio_private_plugin_manifest(const char *path, char **out, tnio_error **err);
