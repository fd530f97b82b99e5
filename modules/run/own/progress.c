/* Where a solver stands: its step, its random generator and its controls. */
#include "modules/run/own/own.h"

enum { WORDS_IN_BLOCK = 16 };

/* ChaCha20's position in words needs 68 bits. */
__extension__ typedef unsigned __int128 word_count;

static bool parse_words(const tnio_value *value, word_count *out) {
    const char *text = tnio_value_text(value);
    *out = tnio_value_uint(value);
    if (!text) {
        return tnio_value_type(value) == TNIO_UINT ||
               (tnio_value_type(value) == TNIO_INT && tnio_value_int(value) >= 0);
    }
    size_t length = strspn(text, "0123456789");
    for (size_t i = 0; i < length; i++) {
        *out = *out * 10 + (unsigned char)(text[i] - '0');
    }
    return length > 0 && length < 30 && !text[length] && *out / WORDS_IN_BLOCK <= UINT64_MAX;
}

static tnio_status put_words(tnio_value *rng, word_count words, tnio_error **err) {
    char digits[40] = "";
    char *first = digits + sizeof digits - 1;
    put_uint(rng, "position_blocks", (uint64_t)(words / WORDS_IN_BLOCK), err);
    put_uint(rng, "word_in_block", (uint64_t)(words % WORDS_IN_BLOCK), err);
    do {
        *--first = (char)('0' + words % 10);
    } while (words /= 10);
    return put_text(rng, "position_words", first, err);
}

static tnio_status find_position(const tnio_value *rng, word_count *words, tnio_error **err) {
    const tnio_value *in_words = tnio_value_get(rng, "position_words");
    bool has_blocks = tnio_value_get(rng, "position_blocks");
    word_count in_blocks = (word_count)uint_member(rng, "position_blocks") * WORDS_IN_BLOCK +
                           uint_member(rng, "word_in_block");
    *words = in_blocks;
    if (in_words && !parse_words(in_words, words)) {
        return INVALID(err,
                       "\"position_words\" must be an integer below 2^68, or its digits as text");
    }
    if (!in_words && !has_blocks) {
        return INVALID(err, "chacha20 needs \"position_blocks\" or \"position_words\"");
    }
    if ((has_blocks || tnio_value_get(rng, "word_in_block")) && *words != in_blocks) {
        return INVALID(err,
                       "\"position_words\" is not 16 * \"position_blocks\" + \"word_in_block\"");
    }
    return TNIO_OK;
}

static tnio_status complete_rng(tnio_value *rng, tnio_error **err) {
    bool has_state = tnio_value_get(rng, "state");
    if (!equal_ignoring_case(text_member(rng, "algorithm"), "chacha20")) {
        return has_state && tnio_value_count(rng) == 2
                   ? TNIO_OK
                   : INVALID(err,
                             "an algorithm other than chacha20 has a \"state\", and nothing else");
    }
    if (has_state || !tnio_value_get(rng, "seed")) {
        return INVALID(err, "chacha20 has a \"seed\" and a position, and no \"state\"");
    }
    word_count words = 0;
    SCOPED(value, whole);
    TRY(find_position(rng, &words, err));
    tnio_value_new(&whole, err);
    put_text(whole, "algorithm", "chacha20", err);
    put_copy(whole, "seed", tnio_value_get(rng, "seed"), err);
    put_uint(whole, "stream", uint_member(rng, "stream"), err);
    put_words(whole, words, err);
    return tnio_value_set_copy(rng, whole, err);
}

const shape own_rng = {
    SHAPE_FIELDS, .check = complete_rng,
    .fields =
        FIELD_LIST({"algorithm", &any_name, REQUIRED}, {"seed", &seed_bytes, LEFT_OUT},
                   {"stream", &any_u64, LEFT_OUT}, {"position_blocks", &any_u64, LEFT_OUT},
                   {"word_in_block", INTEGER(0, WORDS_IN_BLOCK - 1), LEFT_OUT},
                   {"position_words", &any_value, LEFT_OUT}, {"state", &any_value, LEFT_OUT})};

const shape own_progress = {
    SHAPE_FIELDS, .fields = FIELD_LIST({"step", &any_u64, REQUIRED}, {"rng", &own_rng, LEFT_OUT},
                                       {"controls", NAMED(&any_value), AS_EMPTY})};
