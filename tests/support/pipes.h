/* Pipes whose other end a thread serves. */
#pragma once

#include <pthread.h>

#include "tests/support/harness.h"

typedef struct test_pipe {
    int fd; /* the test's end */
    int far_end;
    buffer *bytes;
    pthread_t thread;
} test_pipe;

/* `fd` delivers `bytes`, or what is written to it is appended to them. `self` and `bytes` are in
 * use until pipe_finish. */
void pipe_from(test_pipe *self, buffer *bytes);
void pipe_into(test_pipe *self, buffer *bytes);
/* Closes `fd` and waits for the thread. Free whatever reads from the pipe first. */
void pipe_finish(test_pipe *self);
