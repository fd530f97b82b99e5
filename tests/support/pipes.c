#include "tests/support/pipes.h"

#include <signal.h>
#include <unistd.h>

static void *feed(void *argument) {
    test_pipe *self = argument;
    /* A reader that refuses its input closes the pipe early. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    const char *bytes = buffer_text(self->bytes);
    for (int64_t done = 0, count = 0; done < self->bytes->size && count >= 0; done += count) {
        count = write(self->far_end, bytes + done, (size_t)(self->bytes->size - done));
    }
    close(self->far_end);
    return NULL;
}

static void *drain(void *argument) {
    test_pipe *self = argument;
    char piece[4096];
    for (int64_t count = 0; (count = read(self->far_end, piece, sizeof piece)) > 0;) {
        buffer_append(self->bytes, piece, count);
    }
    close(self->far_end);
    return NULL;
}

static void start(test_pipe *self, buffer *bytes, int own_end, void *(*serve)(void *)) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    *self = (test_pipe){.fd = ends[own_end], .far_end = ends[1 - own_end], .bytes = bytes};
    assert_int_equal(pthread_create(&self->thread, NULL, serve, self), 0);
}

void pipe_from(test_pipe *self, buffer *bytes) {
    start(self, bytes, 0, feed);
}

void pipe_into(test_pipe *self, buffer *bytes) {
    start(self, bytes, 1, drain);
}

void pipe_finish(test_pipe *self) {
    assert_int_equal(close(self->fd), 0);
    assert_int_equal(pthread_join(self->thread, NULL), 0);
}
