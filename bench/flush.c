/* Times the flushes of a trajectory as its parts add up. */
#include <tnio/run.h>

#include "support/support.h"
#include "support/system/clock.h"

DEFINE_SCOPED(trajectory)

/* The timed flushes fill whole pages of the manifest. */
enum { MOST_PARTS = 10000, TIMED = 96 };

static double lap_ms(clockid_t clock, double *last) {
    double before = *last;
    *last = clock_seconds(clock);
    return 1e3 * (*last - before);
}

static tnio_status add_parts(tnio_trajectory *rows, int count, tnio_error **err) {
    for (int i = 0; i < count; i++) {
        tnio_trajectory_append(rows, 1, 1, (const void *[]){&(uint64_t){1}}, err);
        TRY(tnio_trajectory_flush(rows, err));
    }
    return TNIO_OK;
}

static tnio_status measure(const char *config_path, tnio_error **err) {
    SCOPED(context, ctx);
    SCOPED(value, config);
    SCOPED(trajectory, rows);
    double wall = 0, processor = 0;
    tnio_context_new(NULL, &ctx, err);
    tnio_record_load(ctx, config_path, &config, err);
    TRY(tnio_trajectory_open(ctx, ".", config, "step:u64", NULL, &rows, err));
    for (int count = 100, done = 0; count <= MOST_PARTS; done = count + TIMED, count *= 10) {
        TRY(add_parts(rows, count - done, err));
        tnio_trajectory_free(TAKE(rows));
        lap_ms(CLOCK_MONOTONIC, &wall);
        TRY(tnio_trajectory_open(ctx, ".", config, "step:u64", NULL, &rows, err));
        printf("%d parts: open %.0f ms, ", count, lap_ms(CLOCK_MONOTONIC, &wall));
        lap_ms(CLOCK_PROCESS_CPUTIME_ID, &processor);
        TRY(add_parts(rows, TIMED, err));
        printf("flush %.2f ms, ", lap_ms(CLOCK_MONOTONIC, &wall) / TIMED);
        printf("of which on the processor %.2f ms\n",
               lap_ms(CLOCK_PROCESS_CPUTIME_ID, &processor) / TIMED);
    }
    TRY(tnio_trajectory_finish(rows, err));
    printf("finish %.0f ms\n", lap_ms(CLOCK_MONOTONIC, &wall));
    return TNIO_OK;
}

int main(int argc, char **argv) {
    SCOPED(error, fault);
    if (argc != 2) {
        (void)fputs("Usage: bench-flush CONFIGURATION\nIt fills the working directory.\n", stderr);
        return 2;
    }
    if (measure(argv[1], &fault) != TNIO_OK) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(fault));
        return 1;
    }
    return 0;
}
