#include "cli/bench/meter.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec clock = {0};
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
}

static bool reset_peak(void) {
    int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    bool done = write(fd, "5", 1) == 1;
    close(fd);
    return done;
}

static int64_t read_peak(void) {
    static const char key[] = "VmHWM:";
    char text[1 << 14] = "";
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return -1;
    }
    const char *line = read(fd, text, sizeof text - 1) > 0 ? strstr(text, key) : NULL;
    close(fd);
    return line ? strtoll(line + strlen(key), NULL, 10) * 1024 : -1;
}

void recycle_memory(int64_t size) {
    void *memory =
        mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
        madvise(memory, (size_t)size, MADV_HUGEPAGE);
        for (int64_t at = 0, page = getpagesize(); at < size; at += page) {
            ((volatile char *)memory)[at] = 1;
        }
        munmap(memory, (size_t)size);
    }
}

sample meter_start(void) {
    malloc_trim(0);
    int64_t memory = reset_peak() ? read_peak() : -1;
    return (sample){now(), memory};
}

sample meter_stop(sample start) {
    double seconds = now() - start.seconds;
    int64_t peak = start.memory < 0 ? -1 : read_peak();
    /* The kernel's counters lag by a few pages. */
    return (sample){seconds, peak < 0 ? -1 : peak < start.memory ? 0 : peak - start.memory};
}
