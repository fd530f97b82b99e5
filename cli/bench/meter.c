#include "cli/bench/meter.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/system/clock.h"
#include "support/system/descriptors.h"

static bool reset_peak(void) {
    SCOPED_FD(fd);
    fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, "5", 1) == 1;
}

static int64_t read_peak(void) {
    static const char key[] = "VmHWM:";
    char text[1 << 14] = "";
    SCOPED_FD(fd);
    fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    const char *line = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strstr(text, key) : NULL;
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
    return (sample){clock_seconds(CLOCK_MONOTONIC), memory};
}

sample meter_stop(sample start) {
    double seconds = clock_seconds(CLOCK_MONOTONIC) - start.seconds;
    int64_t peak = start.memory < 0 ? -1 : read_peak();
    /* The kernel's counters lag by a few pages. */
    return (sample){seconds, peak < 0 ? -1 : peak < start.memory ? 0 : peak - start.memory};
}
