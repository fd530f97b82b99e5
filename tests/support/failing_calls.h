/* Makes system calls on files in the working directory fail. A program that links this replaces
 * them for all its libraries.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum call {
    NO_CALL,
    CALL_WRITE,
    CALL_RESERVE,
    CALL_SYNC,
    CALL_SYNC_FILE,
    CALL_SYNC_DIRECTORY,
    CALL_LOCK,
    CALL_RENAME,
    CALL_READ
} call;

/* In place of an errno: the call moves only half of its bytes. */
enum { SHORT_COUNT = -1 };

/* Lets `skipped` calls of this kind pass, and fails the next one, or with `lasts` all from there.
 */
void fail_call(call kind, int64_t skipped, int effect, bool lasts);
/* Ends that, and tells whether any call failed. */
bool stop_failing_calls(void);
/* Lets `skipped` calls of this kind pass, and runs `action` just before the next one. */
void interrupt_call(call kind, int64_t skipped, void (*action)(void));
