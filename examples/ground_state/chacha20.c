#include "chacha20.h"

#include <string.h>

static uint32_t rotate(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static void quarter_round(uint32_t x[16], int a, int b, int c, int d) {
    x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 16);
    x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 12);
    x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 8);
    x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 7);
}

/* Computes the whole block for each word, which is fast enough for a few draws a step. */
uint32_t chacha20_word(chacha20 *rng) {
    uint32_t input[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
    uint32_t x[16];
    for (int i = 0; i < 32; i++) {
        input[4 + i / 4] |= (uint32_t)rng->seed[i] << 8 * (i % 4);
    }
    for (int i = 0; i < 2; i++) {
        input[12 + i] = (uint32_t)(rng->position_blocks >> 32 * i);
        input[14 + i] = (uint32_t)(rng->stream >> 32 * i);
    }
    memcpy(x, input, sizeof x);
    for (int round = 0; round < 20; round += 2) {
        for (int i = 0; i < 4; i++) {
            quarter_round(x, i, 4 + i, 8 + i, 12 + i);
        }
        for (int i = 0; i < 4; i++) {
            quarter_round(x, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
        }
    }
    uint32_t word = x[rng->word_in_block] + input[rng->word_in_block];
    rng->word_in_block = (rng->word_in_block + 1) % 16;
    rng->position_blocks += rng->word_in_block == 0;
    return word;
}

double chacha20_uniform(chacha20 *rng) {
    uint64_t low = chacha20_word(rng);
    uint64_t high = chacha20_word(rng);
    return (double)((high << 32 | low) >> 11) * 0x1p-53;
}
