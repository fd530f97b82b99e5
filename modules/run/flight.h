/* Work that goes on after the call that started it, on a thread of its own. One thread at a time
 * uses a flight. */
#pragma once

#include "modules/run/common.h"

typedef struct flight flight;

/* `options` are the flight's own. Their notes wait for the landing, and they report no progress. */
typedef tnio_status (*flight_fn)(void *state, const tnio_options *options, tnio_error **err);

/* Takes `state` over unless it fails, and releases it as soon as the work ends. If the system
 * refuses a thread, the work is done before this returns. */
tnio_status flight_start(tnio_context *ctx, const tnio_options *options, flight_fn work,
                         void *state, void (*release)(void *state), flight **out, tnio_error **err);
/* Both take NULL, and do not wait. */
bool flight_has_failed(const flight *self);
/* Whether this process was forked while the work was under way, and so has half of its changes. */
bool flight_is_cut_off(const flight *self);
/* Waits, gives the notes to the callback of the first options, and frees it. The work's error goes
 * to `*err`, or becomes a note if `err` is NULL. A forked child gets neither. It must not be cut
 * off. */
tnio_status flight_land(flight *self, tnio_error **err);
