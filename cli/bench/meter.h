/* Measures the time and the memory that the whole process spends between two calls. */
#ifndef TNIO_CLI_BENCH_METER_H
#define TNIO_CLI_BENCH_METER_H

#include <stdint.h>

typedef struct sample {
    double seconds; /* 0: not measured */
    int64_t memory; /* how far the resident set rose at most; -1 if the system does not tell */
} sample;

/* Gives free memory back to the system first, so that no step finds its pages ready. */
sample meter_start(void);
sample meter_stop(sample start);

#endif
