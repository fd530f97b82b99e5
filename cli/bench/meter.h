/* Measures the time and the memory that the whole process spends between two calls. */
#pragma once

#include <stdint.h>

typedef struct sample {
    double seconds; /* 0: not measured */
    int64_t memory; /* how far the resident set rose at most; -1 if the system does not tell */
} sample;

/* Gives free memory back to the system first, so that no step finds its pages ready. */
sample meter_start(void);
sample meter_stop(sample start);

/* Uses this much memory, and frees it. A hypervisor takes back pages that lie free for a while, and
 * the next step would pay several times its own cost to get them again, or not, by chance. */
void recycle_memory(int64_t size);
