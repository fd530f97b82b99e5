/* tnio's own schemas (docs/run-formats.md). */
#ifndef TNIO_RUN_OWN_H
#define TNIO_RUN_OWN_H

#include "modules/run/checkpoint.h"

extern const shape own_config, own_progress, own_rng, own_envelope;

tnio_status own_write_checkpoint(const draft *content, tnio_error **err);
tnio_status own_verify_checkpoint(checkpoint *self, tnio_job *job, tnio_error **err);
tnio_status own_open_state(const checkpoint *self, tnio_job *job, const tnio_options *options,
                           tnio_document **out, tnio_error **err);

#endif
