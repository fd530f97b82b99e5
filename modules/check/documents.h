/* Sample tensors, and their round trips through files. */
#pragma once

#include "modules/check/check.h"

/* Gives a tensor numbers that all differ, and are small. */
tnio_status fill_sample(tnio_tensor *tensor, tnio_error **err);
tnio_status add_sample_tensor(tnio_document *document, const char *path, tnio_symmetry *symmetry,
                              const char *scalar, int64_t count, const int64_t *labels,
                              tnio_error **err);
tnio_status format_options(const char *format, tnio_options **out, tnio_error **err);
tnio_status save_unsynced(const char *format, const tnio_document *document, const char *path,
                          tnio_error **err);
/* Structure, attributes and bits. A difference is TNIO_ERR_MISMATCH. */
tnio_status check_same_document(const tnio_document *saved, const tnio_document *loaded,
                                tnio_error **err);
/* Through every installed native format. */
tnio_status check_round_trips(const subject *self, const tnio_document *document, tnio_error **err);
