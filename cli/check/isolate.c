#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/check/check.h"
#include "support/system/descriptors.h"

enum { CPU_SECONDS = 10, IDLE_SECONDS = 60 };

/* Shared with the child, and read once that has ended. */
typedef struct outcome {
    bool has_returned, has_failed, is_skipped;
    char activity[1024];
    char detail[1 << 20];
} outcome;

static outcome *shared;

/* Each activity has its own allowance of time, so a slow machine is not taken for a hang. */
void set_activity(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(shared->activity, sizeof shared->activity, format, arguments);
    va_end(arguments);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
    alarm(IDLE_SECONDS);
}

void set_detail(const char *text) {
    (void)snprintf(shared->detail, sizeof shared->detail, "%s", text);
}

static void hear_activity(const char *text) {
    set_activity("%s", text);
}

static tnio_status find_subject(subject *self, tnio_error **err) {
    const tnio_plugin *(*entry)(void) = NULL;
    void *library = dlopen(self->library, RTLD_NOW | RTLD_LOCAL);
    *(void **)&entry = library ? dlsym(library, "tnio_plugin_v1") : NULL;
    if (!entry) {
        return FAULT(err, "it cannot be loaded again");
    }
    TRY(tnio_context_add_plugin(self->ctx, entry(), err));
    return tnio_context_find(self->ctx, self->interface, self->id, &self->vtable, err);
}

static _Noreturn void run_child(const check *which, subject *target, int output) {
    tnio_error *fault = NULL;
    const char *skipped = NULL;
    target->skipped = &skipped;
    target->on_activity = hear_activity;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    set_activity("loading the library");
    if (!target->id || find_subject(target, &fault) == TNIO_OK) {
        which->run(target, &fault);
    }
    if (fault || skipped) {
        set_detail(fault ? tnio_error_message(fault) : skipped);
    }
    (void)fflush(NULL);
    shared->has_failed = fault != NULL;
    shared->is_skipped = skipped != NULL;
    shared->has_returned = true;
    _exit(0);
}

static void explain(int status, int output, buffer *out) {
    char printed[200] = "";
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGPROF || signal == SIGALRM) {
        buffer_printf(out, "it did not return from %s", shared->activity);
    } else if (signal) {
        buffer_printf(out, "it crashed (%s) on %s", strsignal(signal), shared->activity);
    } else if (!shared->has_returned) {
        buffer_printf(out, "it ended the program on %s; return an error instead", shared->activity);
    } else if (shared->has_failed) {
        buffer_append_text(out, shared->detail);
    } else if (pread(output, printed, sizeof printed - 1, 0) > 0) {
        buffer_printf(out, "it printed \"%.*s\", and a plugin must not print",
                      (int)strcspn(printed, "\n"), printed);
    }
}

static tnio_status wait_for_check(const check *which, subject *target, int output, tnio_value *out,
                                  tnio_error **err) {
    SCOPED_BUFFER(fault);
    int status = 0;
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        run_child(which, target, output);
    }
    while (child < 0 || waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) {
            return FAIL_ERRNO(err, "cannot run a check");
        }
    }
    if (is_interrupted()) {
        return FAIL(err, TNIO_ERR_CANCELLED, "interrupted");
    }
    explain(status, output, &fault);
    TRY_MEMORY(!fault.failed, err);
    return fault.size ? put_finding(out, which, "failed", fault.data, err)
                      : put_finding(out, which, shared->is_skipped ? "skipped" : "passed",
                                    shared->detail, err);
}

tnio_status run_isolated(const check *which, subject target, tnio_value *out, tnio_error **err) {
    TRY(tnio_error_status(*err));
    target.rule = which->rule;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TRY_MEMORY(shared != MAP_FAILED, err);
    SCOPED_FD(output);
    output = memfd_create("output", MFD_CLOEXEC);
    if (output < 0) {
        FAIL_ERRNO(err, "cannot run a check");
    } else {
        wait_for_check(which, &target, output, out, err);
    }
    munmap(TAKE(shared), sizeof(outcome));
    return tnio_error_status(*err);
}
