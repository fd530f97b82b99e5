/* What `tnio info` knows of a document, as the tree that --json prints (docs/cli.md). */
#ifndef TNIO_CLI_SUMMARY_H
#define TNIO_CLI_SUMMARY_H

#include "cli/cli.h"

tnio_status summarise_document(const tnio_document *document, tnio_value *out, tnio_error **err);

#endif
