/* Everything that reaches the user's terminal. */
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "support/system/clock.h"

static const double FIRST_PROGRESS_SECONDS = 0.5;
static const double NEXT_PROGRESS_SECONDS = 0.1;
static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};

static volatile sig_atomic_t interrupted_by;
static bool progress_shown;
static int64_t file_index, num_files;

void clear_progress(void) {
    if (progress_shown) {
        (void)fputs("\r\033[K", stderr);
        progress_shown = false;
    }
}

__attribute__((format(printf, 4, 0))) static void print_to(FILE *stream, const char *prefix,
                                                           const char *suffix, const char *format,
                                                           va_list arguments) {
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(printable);
    buffer_vprintf(&text, format, arguments);
    buffer_append_printable(&printable, buffer_text(&text));
    clear_progress();
    (void)fprintf(stream, "%s%s%s", prefix,
                  text.failed || printable.failed ? "out of memory" : buffer_text(&printable),
                  suffix);
}

void print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_to(stdout, "", "\n", format, arguments);
    va_end(arguments);
}

void print_problem(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fflush(stdout);
    print_to(stderr, "tnio: ", "\n", format, arguments);
    va_end(arguments);
}

void show_status(const char *format, ...) {
    if (isatty(STDERR_FILENO)) {
        va_list arguments;
        va_start(arguments, format);
        print_to(stderr, "", "", format, arguments);
        va_end(arguments);
        progress_shown = true;
    }
}

tnio_status print_json(const tnio_value *value, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    TRY(tnio_value_print(value, TNIO_JSON_PRETTY | TNIO_JSON_ASCII, &text, err));
    clear_progress();
    (void)puts(text);
    return TNIO_OK;
}

tnio_status put_any_text(tnio_value *map, const char *key, const char *text, tnio_error **err) {
    SCOPED_BUFFER(printable);
    buffer_append_printable(&printable, text);
    TRY_MEMORY(!printable.failed, err);
    return put_text(map, key, utf8_is_valid(text) ? text : buffer_text(&printable), err);
}

size_text format_size(int64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 1024; unit++) {
        size /= 1024;
    }
    size_text result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, size, units[unit]);
    return result;
}

size_text format_magnitude(const tnio_value *report, const char *key) {
    size_text result;
    if (tnio_value_type(tnio_value_get(report, key)) == TNIO_FLOAT) {
        (void)snprintf(result.text, sizeof result.text, "%.12g", float_member(report, key));
        return result;
    }
    (void)snprintf(result.text, sizeof result.text, "log10_%s", key);
    double logarithm = float_member(report, result.text);
    (void)snprintf(result.text, sizeof result.text, "10^%.12g", logarithm);
    return result;
}

static void print_note(void *user, const char *text) {
    (void)user;
    print_problem("note: %s", text);
}

static int32_t show_progress(void *user, int64_t done, int64_t total) {
    static double next_time;
    static int is_terminal = -1;
    (void)user;
    is_terminal = is_terminal < 0 ? isatty(STDERR_FILENO) : is_terminal;
    if (!is_terminal || (total == 0 && num_files == 0)) {
        return is_interrupted();
    }
    double now = clock_seconds(CLOCK_MONOTONIC);
    next_time = next_time > 0 ? next_time : now + FIRST_PROGRESS_SECONDS;
    /* A file's line takes the count away, so the next file shows it again at once. */
    if (now >= next_time || (num_files > 0 && !progress_shown)) {
        SCOPED_BUFFER(line);
        if (num_files > 0) {
            buffer_printf(&line, "file %" PRId64 " of %" PRId64 "  ", file_index + 1, num_files);
        }
        if (total > 0) {
            buffer_printf(&line, "%3.0f%%  %s of %s", 100 * (double)done / (double)total,
                          format_size(done).text, format_size(total).text);
        }
        (void)fprintf(stderr, "\r\033[K%s", buffer_text(&line));
        progress_shown = true;
        next_time = now + NEXT_PROGRESS_SECONDS;
    }
    return is_interrupted();
}

void show_file_progress(int64_t index, int64_t count) {
    file_index = index;
    num_files = count;
    (void)show_progress(NULL, 0, 0);
}

void attach_terminal(tnio_options *options) {
    tnio_options_on_note(options, print_note, NULL);
    tnio_options_on_progress(options, show_progress, NULL);
}

static void remember_signal(int number) {
    interrupted_by = number;
}

void defer_interrupts(void) {
    for (int64_t i = 0; i < COUNT_OF(interrupts); i++) {
        struct sigaction action = {0};
        /* One that the parent ignores, as nohup does, stays ignored. */
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            action =
                (struct sigaction){.sa_handler = remember_signal, .sa_flags = (int)SA_RESETHAND};
            sigaction(interrupts[i], &action, NULL);
        }
    }
}

bool is_interrupted(void) {
    return interrupted_by != 0;
}

void end_if_interrupted(void) {
    if (interrupted_by) {
        clear_progress();
        (void)raise(interrupted_by);
    }
}
