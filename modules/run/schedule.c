/* When a job should save, and when it should stop. A save in flight uses none of this. */
#include <unistd.h>

#include "modules/run/run.h"
#include "support/system/clock.h"

tnio_status tnio_run_save_every(tnio_run *self, double seconds, tnio_error **err) {
    ENTER(err, self);
    REQUIRE(seconds >= 0, err, "the time between saves must be 0 or more seconds");
    self->interval = seconds;
    if (self->last_save == 0) {
        self->last_save = clock_seconds(CLOCK_MONOTONIC);
    }
    return TNIO_OK;
}

/* For a rank that holds no run. */
static listener without_run;

tnio_status tnio_run_listen(tnio_run *self, tnio_error **err) {
    if (err && *err) {
        return tnio_error_status(*err);
    }
    listener_open(self ? &self->signals : &without_run);
    return TNIO_OK;
}

int32_t tnio_run_signal(const tnio_run *self) {
    return listener_signal(self ? &self->signals : &(listener){getpid()}, true);
}

/* After a failure, the next save is what tells the loop. */
int32_t tnio_run_is_due(const tnio_run *self) {
    return self && (listener_signal(&self->signals, false) || flight_has_failed(self->flight) ||
                    clock_seconds(CLOCK_MONOTONIC) - self->last_save >= self->interval);
}
