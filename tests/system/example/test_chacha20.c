#include "examples/ground_state/chacha20.h"
#include "tests/support/harness.h"

/* RFC 8439, section 2.3.2. Its first nonce word is the high half of a 64-bit counter. */
static void gives_the_published_block(void **state) {
    (void)state;
    static const uint32_t block[16] = {0xe4e7f110, 0x15593bd1, 0x1fdd0f50, 0xc47120a3,
                                       0xc7f4d1c7, 0x0368c033, 0x9aaa2204, 0x4e6cd4c3,
                                       0x466482d2, 0x09aa9f07, 0x05d7c214, 0xa2028bd9,
                                       0xd19c12b5, 0xb94e16de, 0xe883d0cb, 0x4e3c50a2};
    chacha20 rng = {.stream = 0x4a000000, .position_blocks = 0x0900000000000000};
    for (int i = 0; i < 32; i++) {
        rng.seed[i] = (uint8_t)i;
    }
    for (int i = 0; i < 16; i++) {
        chacha20_word(&rng);
    }
    for (int i = 0; i < 16; i++) {
        assert_int_equal(chacha20_word(&rng), block[i]);
    }
    assert_int_equal(rng.position_blocks, 0x0900000000000002);
    assert_int_equal(rng.word_in_block, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gives_the_published_block)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
