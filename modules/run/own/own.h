/* tnio's own schemas (docs/run-formats.md). */
#ifndef TNIO_RUN_OWN_H
#define TNIO_RUN_OWN_H

#include "modules/run/dialect.h"

extern const shape own_config, own_progress, own_rng;

#endif
