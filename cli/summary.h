/* What `tnio info` knows of a document, as the tree that --json prints (docs/reference/cli.md). */
#pragma once

#include "cli/cli.h"

/* summary.c */
tnio_status summarise_document(const tnio_document *document, tnio_value *out, tnio_error **err);
tnio_status set_label(tnio_value *out, const tnio_symmetry *symmetry, const int64_t *label,
                      tnio_error **err);
void put_attributes(tnio_value *out, const tnio_value *attributes, tnio_error **err);
/* A NULL leg is the missing bond of dimension 1. */
tnio_status summarise_sectors(const tnio_symmetry *symmetry, const tnio_leg *leg, tnio_value *out,
                              tnio_error **err);
void summarise_symmetry(const tnio_symmetry *symmetry, tnio_value *out, tnio_error **err);
void summarise_prefactor(const double *pair, int64_t exponent, tnio_value *out, tnio_error **err);
const char *order_name(const tnio_tensor *tensor);
tnio_status put_missing_plugin(const tnio_tensor *tensor, tnio_value *out, tnio_error **err);

/* summary_network.c */
tnio_status summarise_network(const tnio_network *network, tnio_value *out, tnio_error **err);
