/* Times the flushes of a trajectory as its parts add up. */
#include <tnio/run.h>
#include <unistd.h>

#include "support/support.h"
#include "support/system/clock.h"

DEFINE_SCOPED(trajectory)

enum { MOST_PARTS = 10000, TIMED = 20 };

static double lap_ms(void) {
    static double last;
    double before = last;
    last = clock_seconds(CLOCK_MONOTONIC);
    return 1e3 * (last - before);
}

static tnio_status add_part(tnio_trajectory *rows, tnio_error **err) {
    tnio_trajectory_append(rows, 1, 1, (const void *[]){&(uint64_t){1}}, err);
    return tnio_trajectory_flush(rows, err);
}

/* Links to the first part stand in for the flushes that are not timed. */
static tnio_status grow(tnio_context *ctx, int count, tnio_error **err) {
    SCOPED(value, manifest);
    SCOPED(value, first);
    TRY(tnio_record_load(ctx, "manifest.json", &manifest, err));
    tnio_value *parts = tnio_value_get(manifest, "parts");
    tnio_value_new(&first, err);
    TRY(tnio_value_set_copy(first, tnio_value_at(parts, 0), err));
    for (int i = (int)tnio_value_count(parts); i < count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "part-%06d.parquet", i);
        if (link("part-000000.parquet", name) != 0) {
            return FAIL(err, TNIO_ERR_IO, "cannot link %s", name);
        }
        put_text(first, "path", name, err);
        TRY(tnio_value_set_copy(tnio_value_push(parts, err), first, err));
    }
    return tnio_record_save(manifest, "manifest.json", err);
}

static tnio_status measure(const char *config_path, tnio_error **err) {
    SCOPED(context, ctx);
    SCOPED(value, config);
    SCOPED(trajectory, rows);
    tnio_context_new(NULL, &ctx, err);
    tnio_record_load(ctx, config_path, &config, err);
    tnio_trajectory_open(ctx, ".", config, "step:u64", NULL, &rows, err);
    TRY(add_part(rows, err));
    for (int count = 100; count <= MOST_PARTS; count *= 10) {
        tnio_trajectory_free(TAKE(rows));
        TRY(grow(ctx, count, err));
        lap_ms();
        TRY(tnio_trajectory_open(ctx, ".", config, "step:u64", NULL, &rows, err));
        printf("%d parts: open %.0f ms, ", count, lap_ms());
        for (int i = 0; i < TIMED; i++) {
            TRY(add_part(rows, err));
        }
        printf("flush %.1f ms\n", lap_ms() / TIMED);
    }
    TRY(tnio_trajectory_finish(rows, err));
    printf("finish %.0f ms\n", lap_ms());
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
