#include "plugins/tables/parquet_python/helper.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"
#include "support/system/spawn.h"

#define SCRIPT "parquet_python.py"
#define PROTOCOL "2"

enum { MAX_IDLE = 16, PATIENCE_SECONDS = 600, SECONDS_AFTER_CTRL_C = 3 };

struct helper {
    int socket; /* -1 once the helper is lost */
    struct stat identity;
    pid_t owner;
    uid_t user;
};

/* There is no lock, so a fork cannot find one held. */
static helper *_Atomic idle[MAX_IDLE];
static char *const *_Atomic words_of_package;

void tnio_private_use_python(char *const *words) {
    words_of_package = words;
}

static void hang_up(helper *self) {
    if (self->socket >= 0) {
        close(self->socket);
    }
    self->socket = -1;
}

static void helper_free(helper *self) {
    if (self) {
        hang_up(self);
    }
    free(self);
}

/* ---- Talking --------------------------------------------------------------------------------- */

/* Waits for up to a second. Other signals than SIGINT wait that long, since nothing else tells
 * which one has arrived. A thread that blocks SIGINT need not tell, so it still hears a run's
 * signals: in Julia they would otherwise go to a thread that ends the process. */
static int wait_for(const helper *self, short direction, bool *is_interrupted) {
    static const int for_runs[] = {SIGTERM, SIGUSR1};
    sigset_t mask, own;
    sigfillset(&mask);
    pthread_sigmask(SIG_BLOCK, NULL, &own);
    bool hears_ctrl_c = !sigismember(&own, SIGINT);
    if (hears_ctrl_c) {
        sigdelset(&mask, SIGINT);
    }
    for (int64_t i = 0; !hears_ctrl_c && i < COUNT_OF(for_runs); i++) {
        if (!sigismember(&own, for_runs[i])) {
            sigdelset(&mask, for_runs[i]);
        }
    }
    int ready = ppoll(&(struct pollfd){.fd = self->socket, .events = direction}, 1,
                      &(struct timespec){.tv_sec = 1}, &mask);
    *is_interrupted |= hears_ctrl_c && ready < 0 && errno == EINTR;
    return ready;
}

/* Polls are counted, and no clock is read, so that the time of a suspended job does not count.
 * Ctrl-C gives up only on a silent helper, since the program may handle it and want these rows. */
static tnio_status transfer(helper *self, short direction, void *bytes, int64_t size,
                            tnio_error **err) {
    bool is_interrupted = false;
    for (int64_t done = 0, patience = PATIENCE_SECONDS; done < size;) {
        char *rest = (char *)bytes + done;
        ssize_t count =
            direction == POLLIN
                ? recv(self->socket, rest, (size_t)(size - done), MSG_DONTWAIT)
                : send(self->socket, rest, (size_t)(size - done), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0) {
            done += count;
            continue;
        }
        bool has_ended = count == 0 || (errno != EAGAIN && errno != EINTR);
        if (has_ended || patience == 0) {
            hang_up(self);
            return FAIL(err, is_interrupted && !has_ended ? TNIO_ERR_CANCELLED : TNIO_ERR_PLUGIN,
                        "the process that runs pyarrow %s",
                        has_ended ? "has ended" : "gives no answer");
        }
        int ready = wait_for(self, direction, &is_interrupted);
        if (is_interrupted) {
            patience = min_i64(patience, SECONDS_AFTER_CTRL_C);
        }
        patience -= ready == 0;
    }
    return TNIO_OK;
}

static tnio_status receive(helper *self, message *answer, tnio_error **err) {
    struct {
        int64_t kind, status, size;
    } head;
    TRY(transfer(self, POLLIN, &head, sizeof head, err));
    answer->kind = head.kind;
    buffer_truncate(&answer->body, 0);
    void *body = buffer_extend(&answer->body, head.size);
    if (!body) {
        hang_up(self);
        return FAIL_MEMORY(err);
    }
    TRY(transfer(self, POLLIN, body, head.size, err));
    return head.kind == FAILURE
               ? FAIL(err, (tnio_status)head.status, "%s", buffer_text(&answer->body))
               : TNIO_OK;
}

static tnio_status exchange(helper *self, const message *request, message *answer,
                            tnio_error **err) {
    int64_t head[] = {request->kind, TNIO_OK, request->body.size};
    TRY(transfer(self, POLLOUT, head, sizeof head, err));
    TRY(transfer(self, POLLOUT, request->body.data, request->body.size, err));
    return receive(self, answer, err);
}

/* ---- Starting -------------------------------------------------------------------------------- */

/* An empty or relative entry of a search path, as `PATH=$UNSET:/opt` leaves, stands for the working
 * directory. That may be a run from anywhere, so such entries are passed over. */
static bool next_absolute(const char **list, const char **entry, int *size) {
    while (**list) {
        *entry = *list;
        *size = (int)strcspn(*entry, ":");
        *list += *size + ((*entry)[*size] == ':');
        if (**entry == '/') {
            return true;
        }
    }
    return false;
}

/* Gives an errno. */
static int find_program(const char *name, buffer *out) {
    const char *list = getenv("PATH"), *entry = NULL;
    list = list ? list : "/usr/bin:/bin";
    if (strchr(name, '/')) {
        return buffer_append_text(out, name) ? 0 : ENOMEM;
    }
    for (int size = 0; next_absolute(&list, &entry, &size); buffer_truncate(out, 0)) {
        if (!buffer_printf(out, "%.*s/%s", size, entry, name)) {
            return ENOMEM;
        }
        if (access(out->data, X_OK) == 0) {
            return 0;
        }
    }
    return ENOENT;
}

/* `variables` gets pointers, the last one NULL. */
static bool make_environment(buffer *import_path, buffer *variables) {
    static const char name[] = "PYTHONPATH=";
    const char *given = getenv("PYTHONPATH"), *list = given ? given : "", *entry = NULL;
    buffer_append_text(import_path, name);
    for (int size = 0, count = 0; next_absolute(&list, &entry, &size); count++) {
        buffer_printf(import_path, "%s%.*s", count ? ":" : "", size, entry);
    }
    for (char **each = environ; each && *each; each++) {
        bool is_replaced = strncmp(*each, name, strlen(name)) == 0;
        buffer_append(variables, is_replaced ? &import_path->data : (void *)each, sizeof *each);
    }
    return buffer_append(variables, &(char *){NULL}, sizeof(char *)) && !import_path->failed;
}

/* Only the user and the program choose what is run. `words` gets pointers, the last one NULL. */
static tnio_status make_command(buffer *script, buffer *words, tnio_error **err) {
    Dl_info plugin;
    if (getauxval(AT_SECURE) || !dladdr((const void *)idle, &plugin)) {
        return FAIL(err, TNIO_ERR_PLUGIN, "a privileged or static program cannot run pyarrow");
    }
    const char *slash = strrchr(plugin.dli_fname, '/');
    buffer_append(script, plugin.dli_fname, slash ? slash + 1 - plugin.dli_fname : 0);
    buffer_append_text(script, SCRIPT);
    const char *named = getenv("TNIO_PYTHON");
    named = named && *named ? named : NULL;
    char *const *package = named ? NULL : words_of_package;
    const char *first[] = {package ? *package : named ? named : "python3", script->data, PROTOCOL};
    buffer_append(words, first, sizeof first);
    while (package && *++package) {
        buffer_append(words, package, sizeof *package);
    }
    TRY_MEMORY(buffer_append(words, &(char *){NULL}, sizeof(char *)) && !script->failed, err);
    return TNIO_OK;
}

/* Gives an errno. */
static int spawn(char *const *words, int *socket, pid_t *child) {
    SCOPED_BUFFER(program);
    SCOPED_BUFFER(import_path);
    SCOPED_BUFFER(variables);
    int number =
        make_environment(&import_path, &variables) ? find_program(words[0], &program) : ENOMEM;
    /* python3 may be a shell script, which needs SIGCHLD. */
    helper_command command = {program.data, words, variables.data, .unblocked = SIGCHLD};
    return number != 0 ? number : spawn_helper(&command, socket, child);
}

/* The started process exits at once, and its child becomes the helper. So the program has no child
 * of ours to `wait` for. */
static tnio_status run(helper *self, char *const *words, tnio_error **err) {
    pid_t child = 0;
    int number = spawn(words, &self->socket, &child);
    TRY_MEMORY(number != ENOMEM, err);
    if (number != 0) {
        bool may_pass = number == EMFILE || number == ENFILE || number == EAGAIN;
        return FAIL(err, may_pass ? TNIO_ERR_IO : TNIO_ERR_PLUGIN, "it cannot be started: %s",
                    strerror(number));
    }
    message ready = {0};
    tnio_status status = receive(self, &ready, err);
    buffer_clear(&ready.body);
    if (status == TNIO_ERR_PLUGIN && self->socket < 0) {
        fail_at(err, "it must be Python 3.8 or later, which TNIO_PYTHON can name");
    }
    if (waitpid(child, NULL, WNOHANG) == 0) {
        kill(child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    return status;
}

static tnio_status start(helper **out, tnio_error **err) {
    SCOPED_BUFFER(script);
    SCOPED_BUFFER(command);
    TRY(make_command(&script, &command, err));
    if (access(script.data, R_OK) != 0) {
        return FAIL(err, TNIO_ERR_PLUGIN, "%s: %s", buffer_text(&script), strerror(errno));
    }
    helper *self = malloc(sizeof *self);
    TRY_MEMORY(self, err);
    *self = (helper){.socket = -1, .owner = getpid(), .user = geteuid()};
    char *const *words = command.data;
    tnio_status status = run(self, words, err);
    if (status != TNIO_OK) {
        fail_at(err,
                status == TNIO_ERR_PLUGIN ? "trajectories need `pip install pyarrow` for %s" : "%s",
                words[0]);
        helper_free(self);
        return status;
    }
    fstat(self->socket, &self->identity);
    *out = self;
    return TNIO_OK;
}

/* ---- Lending --------------------------------------------------------------------------------- */

/* A forked child starts its own. An idle helper is silent unless it has died. */
static bool is_usable(helper *self) {
    struct stat now;
    /* A daemon closes all its descriptors, and then the number may be one of its own files. */
    if (fstat(self->socket, &now) != 0 || now.st_dev != self->identity.st_dev ||
        now.st_ino != self->identity.st_ino) {
        self->socket = -1;
    }
    return self->socket >= 0 && self->owner == getpid() && self->user == geteuid() &&
           poll(&(struct pollfd){.fd = self->socket, .events = POLLIN}, 1, 0) <= 0;
}

tnio_status helper_take(helper **out, tnio_error **err) {
    for (int i = 0; i < MAX_IDLE; i++) {
        helper *found = atomic_exchange(&idle[i], NULL);
        if (found && is_usable(found)) {
            *out = found;
            return TNIO_OK;
        }
        helper_free(found);
    }
    return start(out, err);
}

void helper_give_back(helper **self) {
    for (int i = 0; *self && (*self)->socket >= 0 && i < MAX_IDLE; i++) {
        *self = atomic_exchange(&idle[i], *self);
    }
    helper_free(TAKE(*self));
}

tnio_status helper_ask(helper **self, const message *request, message *answer, tnio_error **err) {
    SCOPED(error, fault);
    TRY_MEMORY(!request->body.failed, err);
    if (exchange(*self, request, answer, &fault) != TNIO_ERR_PLUGIN || (*self)->socket >= 0 ||
        request->kind == NEXT) {
        return pass_error(err, &fault);
    }
    helper_give_back(self);
    TRY(start(self, err));
    return exchange(*self, request, answer, err);
}
