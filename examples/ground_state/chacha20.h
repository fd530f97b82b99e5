/* ChaCha20 as a random number generator, with a 64-bit block counter and a 64-bit stream. */
#ifndef CHACHA20_H
#define CHACHA20_H

#include <stdint.h>

/* These are the fields that a checkpoint stores. There is no other state. */
typedef struct chacha20 {
    uint8_t seed[32];
    uint64_t stream;
    uint64_t position_blocks;
    uint32_t word_in_block;
} chacha20;

uint32_t chacha20_word(chacha20 *rng);
/* In [0, 1), from two words. */
double chacha20_uniform(chacha20 *rng);

#endif
