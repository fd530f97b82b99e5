/* Hears the signals by which a scheduler announces the end of a job. The process has one handler
 * for them while any listener is open. One thread at a time uses a listener. */
#pragma once

#include "modules/run/common.h"

/* A zeroed one does not listen. */
typedef struct listener {
    pid_t process;
} listener;

void listener_open(listener *self);
void listener_close(listener *self);
/* The signal that has arrived, or 0. One that the program has heard of is forgotten when the last
 * listener closes. */
int listener_signal(const listener *self, bool is_for_program);
