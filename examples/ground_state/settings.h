/* What the solver takes from a run's configuration. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <tnio/tnio.h>

#include "tebd.h"

typedef struct settings {
    model chain;
    uint64_t seed, steps, checkpoint_every;
    int64_t keep_last;
    double first_dt, last_dt;
} settings;

/* tnio has checked the schema. This checks what only the application knows. */
settings settings_read(const tnio_value *config, tnio_error **err);

#endif
