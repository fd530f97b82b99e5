/* Contenders in another program, which answers each line of JSON with one
 * (docs/reference/benchmarks.md). */
#include <errno.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/bench.h"

/* Shared by the program's contenders. */
typedef struct peer {
    int64_t references;
    pid_t pid;
    FILE *answers; /* a socket, so that writing to a dead peer raises no signal */
} peer;

static void release(void *state) {
    peer *self = state;
    if (self && --self->references == 0) {
        if (self->answers) {
            (void)fclose(self->answers);
        }
        while (self->pid > 0 && waitpid(self->pid, NULL, 0) < 0 && errno == EINTR) {
        }
        free(self);
    }
}

static tnio_status start(peer *self, const char *program, const char *state_file,
                         tnio_error **err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return tnio_error_set_errno(err, errno, "cannot start it");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char *const arguments[] = {(char *)program, (char *)state_file, NULL};
    int number = posix_spawnp(&self->pid, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    self->answers = fdopen(ends[0], "r");
    if (!self->answers) {
        close(ends[0]);
        return FAIL_MEMORY(err);
    }
    return number ? tnio_error_set_errno(err, number, "cannot start it") : TNIO_OK;
}

static tnio_status receive(peer *self, const workload *work, tnio_value **out, tnio_error **err) {
    SCOPED_ARRAY(char, line);
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, self->answers);
    if (length <= 0) {
        return FAIL(err, TNIO_ERR_IO, "the program ended without an answer");
    }
    TRY_AT(
        tnio_value_parse(tnio_document_context(work->document), line, length, TNIO_JSON, out, err),
        err, "the program's answer");
    const char *error = text_member(*out, "error");
    return error ? FAIL(err, TNIO_ERR_MISMATCH, "%s", error) : TNIO_OK;
}

static tnio_status take(contender *self, step which, const char *directory, sample *result,
                        tnio_error **err) {
    peer *program = self->state;
    SCOPED(value, request);
    SCOPED(value, answer);
    SCOPED_ARRAY(char, text);
    tnio_value_new(&request, err);
    put_text(request, "contender", self->name, err);
    put_text(request, "step", step_names[which].key, err);
    put_text(request, "directory", directory, err);
    TRY(tnio_value_print(request, TNIO_JSON, &text, err));
    if (send(fileno(program->answers), text, strlen(text), MSG_NOSIGNAL) < 0 ||
        send(fileno(program->answers), "\n", 1, MSG_NOSIGNAL) < 0) {
        return tnio_error_set_errno(err, errno, "cannot reach the program");
    }
    TRY(receive(program, self->work, &answer, err));
    const tnio_value *seconds = tnio_value_get(answer, "seconds");
    const tnio_value *memory = tnio_value_get(answer, "memory");
    if (!seconds || !(tnio_value_type(seconds) == TNIO_NULL || tnio_value_float(seconds) > 0)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "an answer needs \"seconds\": null, or above 0");
    }
    *result = (sample){tnio_value_float(seconds),
                       tnio_value_type(memory) == TNIO_INT ? tnio_value_int(memory) : -1};
    return TNIO_OK;
}

static tnio_status add_listed(field *self, peer *program, tnio_error **err) {
    static const contender_type type = {"peer", NULL, take, NULL, release};
    SCOPED(value, greeting);
    TRY(receive(program, self->work, &greeting, err));
    const tnio_value *list = tnio_value_get(greeting, "contenders");
    if (tnio_value_type(list) != TNIO_LIST) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its first line lists no \"contenders\"");
    }
    for (int64_t i = 0; i < tnio_value_count(list); i++) {
        const char *name = text_member(tnio_value_at(list, i), "name");
        const char *skipped = text_member(tnio_value_at(list, i), "skipped");
        contender *added = NULL;
        if (!name) {
            return FAIL(err, TNIO_ERR_CORRUPT, "a contender has no \"name\"");
        }
        program->references++;
        TRY(field_add(self, &type, name, program, &added, err));
        if (skipped) {
            SCOPED(error, reason);
            tnio_error_set(&reason, TNIO_ERR_UNSUPPORTED, skipped);
            contender_withdraw(added, &reason, true);
        }
    }
    return TNIO_OK;
}

tnio_status add_peers(field *self, const char *program, const char *state_file, tnio_error **err) {
    peer *started = copy_array(&(peer){.references = 1}, 1, sizeof *started);
    TRY_MEMORY(started, err);
    if (start(started, program, state_file, err) == TNIO_OK) {
        add_listed(self, started, err);
    }
    release(started);
    TRY_AT(tnio_error_status(*err), err, "the peer %s", program);
    return TNIO_OK;
}
