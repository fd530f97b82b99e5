#include "tests/support/rows.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/stat.h>

static double energy_of(uint64_t step) {
    return -0.1 * (double)step;
}

tnio_status try_step(tnio_trajectory *rows, uint64_t step) {
    double energy = energy_of(step);
    return tnio_trajectory_append(rows, 1, 2, (const void *[]){&step, &energy}, &error);
}

void append_step(tnio_trajectory *rows, uint64_t step) {
    OK(try_step(rows, step));
}

void assert_steps(const char *path, const char *steps, bool is_complete) {
    SCOPED(value, found);
    SCOPED_BUFFER(text);
    OK(tnio_trajectory_read(context, path, NULL, &found, &error));
    const tnio_value *columns = tnio_value_get(found, "columns");
    for (int64_t row = 0; row < int_member(found, "rows"); row++) {
        uint64_t step = tnio_value_uint(tnio_value_at(tnio_value_get(columns, "step"), row));
        buffer_printf(&text, "%s%" PRIu64, row ? " " : "", step);
        assert_true(tnio_value_float(tnio_value_at(tnio_value_get(columns, "energy"), row)) ==
                    energy_of(step));
    }
    assert_string_equal(buffer_text(&text), steps);
    assert_int_equal(int_member(found, "complete"), is_complete);
}

void describe_files(const char *directory, buffer *out) {
    DIR *listing = opendir(directory);
    assert_non_null(listing);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        assert_int_equal(fstatat(dirfd(listing), entry->d_name, &status, 0), 0);
        buffer_printf(out, "%s %ju %jd.%09ld\n", entry->d_name, (uintmax_t)status.st_ino,
                      (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
    assert_true(listing && closedir(listing) == 0);
}
