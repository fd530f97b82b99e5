/* A workload's results as text. */
#include "cli/bench/bench.h"

enum { RATIO_SIZE = 32 };

static double milliseconds(const tnio_value *figures, const char *key) {
    return 1e3 * float_member(figures, key);
}

static void format_ratio(char out[RATIO_SIZE], const tnio_value *figures, const char *key) {
    if (tnio_value_get(figures, key)) {
        (void)snprintf(out, RATIO_SIZE, "%.2f", float_member(figures, key));
    }
}

static void print_figures(const char *name, int width, const tnio_value *figures) {
    char spread[64];
    char plain[RATIO_SIZE] = "";
    char tuned[RATIO_SIZE] = "";
    double median = milliseconds(figures, "median");
    int decimals = (median < 100) + (median < 10);
    (void)snprintf(spread, sizeof spread, "%.*f - %.*f", decimals, milliseconds(figures, "min"),
                   decimals, milliseconds(figures, "max"));
    format_ratio(plain, figures, "over_floor");
    format_ratio(tuned, figures, "over_tuned_floor");
    print_line(
        "  %-*s %9.*f  %-15s %8s %8s %12s", width, name, decimals, median, spread, plain, tuned,
        tnio_value_get(figures, "memory") ? format_size(int_member(figures, "memory")).text : "");
}

static void print_step(const tnio_value *contenders, int width, step which) {
    bool has_heading = false;
    for (int64_t i = 0; i < tnio_value_count(contenders); i++) {
        const tnio_value *entry = tnio_value_at(contenders, i);
        const tnio_value *figures = step_figures(entry, which);
        if (figures && !has_heading) {
            (void)putchar('\n');
            print_line("%-*s %9s  %-15s %8s %8s %12s", width + 2, step_names[which].title,
                       "median ms", "min - max", "/ plain", "/ tuned", "peak memory");
            has_heading = true;
        }
        if (figures) {
            print_figures(text_member(entry, "name"), width, figures);
        }
    }
}

static void print_size(const tnio_value *entry, int width, int64_t bytes) {
    const char *name = text_member(entry, "name");
    if (text_member(entry, "skipped")) {
        print_line("  %-*s skipped: %s", width, name, text_member(entry, "skipped"));
    } else if (text_member(entry, "error")) {
        print_line("  %-*s FAILED: %s", width, name, text_member(entry, "error"));
    } else {
        int64_t size = int_member(entry, "size");
        print_line("  %-*s %10s %24.3f", width, name, format_size(size).text,
                   (double)size / (double)bytes);
    }
}

void print_workload_table(const tnio_value *entry) {
    const tnio_value *contenders = tnio_value_get(entry, "contenders");
    int64_t tensors = int_member(entry, "tensors");
    int64_t blocks = int_member(entry, "blocks");
    int width = 0;
    for (int64_t i = 0; i < tnio_value_count(contenders); i++) {
        const char *name = text_member(tnio_value_at(contenders, i), "name");
        width = (int)max_i64(width, (int64_t)strlen(name));
    }
    print_line("== %s: %s in %" PRId64 " block%s of %" PRId64 " tensor%s",
               text_member(entry, "name"), format_size(int_member(entry, "bytes")).text, blocks,
               plural(blocks), tensors, plural(tensors));
    for (step which = 0; which < NUM_STEPS; which++) {
        print_step(contenders, width, which);
    }
    (void)putchar('\n');
    print_line("%-*s %35s", width + 2, "size", "/ plain");
    for (int64_t i = 0; i < tnio_value_count(contenders); i++) {
        print_size(tnio_value_at(contenders, i), width, int_member(entry, "bytes"));
    }
    (void)putchar('\n');
    (void)fflush(stdout);
}
