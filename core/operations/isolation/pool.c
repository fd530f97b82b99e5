#include "core/operations/isolation/pool.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/bytes/system.h"
#include "core/context/context.h"

enum { MAX_IDLE = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all but the helpers' channels */
static helper *helpers;

/* A daemon closes all its descriptors, and then the number may be one of its own files. */
static void check_socket(helper *self) {
    struct stat now;
    if (fstat(self->link.socket, &now) != 0 || !is_same_file(&now, &self->socket_status)) {
        self->link.socket = -1;
    }
}

/* A forked child starts its own. The parent's stay in the list, busy for good. */
static void disown_helpers(void) {
    for (helper *each = helpers; each; each = each->next) {
        check_socket(each);
        if (each->link.socket >= 0) {
            close(each->link.socket);
        }
        each->link.socket = -1;
        each->is_busy = true;
        each->serves = 0;
    }
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, disown_helpers);
}

/* ---- Starting -------------------------------------------------------------------------------- */

/* The started process exits at once, and its child becomes the helper. So the program has no child
 * of ours to `wait` for. */
static tnio_status run(const char *program, int *socket, tnio_error **err) {
    pid_t child = 0;
    int status = 0;
    helper_command command = {.program = program,
                              .words = (char *[]){HELPER_NAME, PROTOCOL, NULL},
                              .environment = environ};
    int number = spawn_helper(&command, socket, &child);
    if (number == ENOMEM) {
        return FAIL_MEMORY(err);
    }
    if (number == EMFILE || number == ENFILE) {
        return fail_errno(err, number, "cannot make a socket");
    }
    if (number != 0) {
        return FAIL(err, TNIO_ERR_PLUGIN, "%s", strerror(number));
    }
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_OTHER_PROTOCOL) {
        return FAIL(err, TNIO_ERR_PLUGIN, "it belongs to another release of tnio");
    }
    return status == 0 ? TNIO_OK : FAIL(err, TNIO_ERR_PLUGIN, "it failed at once");
}

static tnio_status start(const char *program, channel *link, tnio_error **err) {
    return run(program, &link->socket, err) == TNIO_OK ? TNIO_OK : channel_abandon(link, err);
}

static tnio_status add_helper(helper **out, tnio_error **err) {
    SCOPED_ARRAY(char, program);
    SCOPED_ARRAY(helper, self);
    TRY(find_helper_program(HELPER_NAME, &program, err));
    self = malloc(sizeof *self);
    TRY_MEMORY(self, err);
    *self = (helper){
        .is_fresh = true, .is_busy = true, .user = geteuid(), .group = getegid(), .next = helpers};
    TRY_AT(start(program, &self->link, err), err,
           "cannot start %s, which reads it in safety (isolate=false goes without)", program);
    fstat(self->link.socket, &self->socket_status);
    *out = helpers = TAKE(self);
    return TNIO_OK;
}

/* ---- Files ----------------------------------------------------------------------------------- */

int64_t pool_new_file(void) {
    static atomic_llong last;
    return ++last;
}

static int64_t *find_file(const helper *self, int64_t file) {
    int64_t *files = self->files.data;
    for (int64_t i = BUFFER_COUNT(&self->files, int64_t); i-- > 0;) {
        if (files[i] == file) {
            return &files[i];
        }
    }
    return NULL;
}

bool helper_keeps(const helper *self, int64_t file) {
    SCOPED_LOCK(&lock);
    return find_file(self, file) != NULL;
}

tnio_status helper_keep(helper *self, int64_t file, tnio_error **err) {
    SCOPED_LOCK(&lock);
    if (!buffer_append(&self->files, &file, sizeof file)) {
        (void)FAIL_MEMORY(err);
        return channel_abandon(&self->link, err);
    }
    return TNIO_OK;
}

static void forget_unwanted(helper *self) {
    CANCELLABLE(NULL);
    int64_t *files = self->files.data;
    int64_t kept = 0;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->files, int64_t); i++) {
        SCOPED(error, ignored);
        if (files[i] > 0) {
            files[kept++] = files[i];
        } else if (self->link.socket >= 0) {
            channel_send(&self->link, (message){MESSAGE_FORGET, .file = -files[i]}, NULL, -1,
                         &ignored);
        }
    }
    buffer_truncate(&self->files, kept * (int64_t)sizeof *files);
}

/* ---- Lending --------------------------------------------------------------------------------- */

/* An idle helper is silent unless it has died. One with other rights than ours must not serve. */
static bool is_usable(helper *self) {
    check_socket(self);
    return self->link.socket >= 0 && self->user == geteuid() && self->group == getegid() &&
           poll(&(struct pollfd){.fd = self->link.socket, .events = POLLIN}, 1, 0) <= 0;
}

/* Keeps at most `room` idle helpers. */
static void end_useless(int room) {
    for (helper **place = &helpers; *place;) {
        helper *each = *place;
        bool is_done = each->is_extra && each->files.size == 0;
        if (each->is_busy || (!is_done && is_usable(each) && room-- > 0)) {
            place = &each->next;
            continue;
        }
        *place = each->next;
        channel_close(&each->link);
        buffer_clear(&each->files);
        free(each);
    }
}

__attribute__((destructor)) static void end_helpers(void) {
    if (pthread_mutex_trylock(&lock) == 0) {
        end_useless(0);
        pthread_mutex_unlock(&lock);
    }
}

/* The helper that this thread had last may still hold the chunk that it is reading. */
static int rate(const helper *self, int64_t file) {
    return find_file(self, file) ? 1 + (pthread_equal(self->borrower, pthread_self()) != 0) : 0;
}

/* Leaves `*out` NULL if it has to wait. `*is_refused` remembers that no helper can be started. */
static tnio_status try_to_take(int64_t file, bool must_be_fresh, bool *is_refused, helper **out,
                               tnio_error **err) {
    SCOPED_LOCK(&lock);
    end_useless(MAX_IDLE);
    bool has_colleague = false;
    for (helper *each = helpers; each; each = each->next) {
        if (!each->is_busy && !must_be_fresh && (!*out || rate(each, file) > rate(*out, file))) {
            *out = each;
        }
        has_colleague |= each->is_busy && file != 0 && each->serves == file &&
                         !pthread_equal(each->borrower, pthread_self());
    }
    if (!*out && !has_colleague) {
        TRY(add_helper(out, err));
    } else if (!*out && !*is_refused) {
        SCOPED(error, refusal);
        *is_refused = add_helper(out, &refusal) != TNIO_OK;
        if (*out) {
            (*out)->is_extra = true;
        }
    }
    if (*out) {
        (*out)->is_busy = true;
        (*out)->serves = file;
        (*out)->borrower = pthread_self();
    }
    return TNIO_OK;
}

tnio_status pool_take(int64_t file, bool must_be_fresh, helper **out, tnio_error **err) {
    enum { NAP_NANOSECONDS = 1000000 };
    bool is_refused = false;
    *out = NULL;
    while (try_to_take(file, must_be_fresh, &is_refused, out, err) == TNIO_OK && !*out) {
        TRY(check_not_cancelled(err));
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
    return tnio_error_status(*err);
}

void pool_give_back(helper **self) {
    if (*self) {
        SCOPED_LOCK(&lock);
        forget_unwanted(*self);
        (*self)->is_fresh = (*self)->is_busy = false;
        if ((*self)->link.socket < 0 || (*self)->is_extra) {
            end_useless(MAX_IDLE);
        }
    }
    *self = NULL;
}

void pool_forget(int64_t file) {
    SCOPED_LOCK(&lock);
    for (helper *each = helpers; each; each = each->next) {
        int64_t *found = find_file(each, file);
        if (found) {
            *found = -file;
        }
        if (found && !each->is_busy) {
            check_socket(each);
            forget_unwanted(each);
        }
    }
    end_useless(MAX_IDLE);
}
