/* The dictionary in an NPY header: the part of Python's syntax that its writers use. */
#include "plugins/formats/npz/npy/header.h"

enum { HAS_DESCR = 1, HAS_ORDER = 2, HAS_SHAPE = 4, HAS_ALL = 7 };

/* Each take_ function moves `*at` past spaces and then past what it names, or returns false. */

static void skip_spaces(const char **at) {
    const char *next = *at;
    while (*next == ' ' || *next == '\n' || *next == '\t' || *next == '\r') {
        next++;
    }
    *at = next;
}

static inline bool take_word(const char **at, const char *word) {
    skip_spaces(at);
    const char *next = *at;
    for (; *word && *next == *word; next++, word++) {
    }
    *at = *word ? *at : next;
    return !*word;
}

static bool take_digits(const char **at, int64_t *out) {
    const char *first = *at;
    for (*out = 0; **at >= '0' && **at <= '9'; ++*at) {
        if (!checked_mul(*out, 10, out) || !checked_add(*out, **at - '0', out)) {
            return false;
        }
    }
    return *at > first;
}

/* A short string in either kind of quotes. */
static bool take_string(const char **at, char out[NPY_CODE_SIZE]) {
    skip_spaces(at);
    char quote = **at;
    if (quote != '\'' && quote != '"') {
        return false;
    }
    const char *text = *at + 1;
    for (int i = 0; i < NPY_CODE_SIZE && text[i]; i++) {
        out[i] = text[i];
        if (text[i] == quote) {
            out[i] = '\0';
            *at = text + i + 1;
            return true;
        }
    }
    return false;
}

static bool take_shape(const char **at, npy_info *out) {
    if (!take_word(at, "(")) {
        return false;
    }
    for (out->rank = 0; !take_word(at, ")");) {
        if (out->rank == NPY_MAX_RANK || !take_digits(at, &out->shape[out->rank++])) {
            return false;
        }
        take_word(at, "L"); /* Python 2's long integers */
        if (!take_word(at, ",")) {
            return take_word(at, ")");
        }
    }
    return true;
}

static tnio_status fail_syntax(const char *what, tnio_error **err) {
    return FAIL(err, TNIO_ERR_CORRUPT, "its NPY header has no valid %s", what);
}

static tnio_status parse_descr(const char **at, npy_info *out, tnio_error **err) {
    char descr[NPY_CODE_SIZE] = "";
    if (take_word(at, "[") || take_word(at, "(")) {
        out->structured = true;
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "it is a structured array, which is not read");
    }
    if (!take_string(at, descr) || !descr[0]) {
        return fail_syntax("descr", err);
    }
    const char *code = descr + (strchr("<>|=", descr[0]) != NULL);
    if (code[0] == 'O') {
        out->pickled = true;
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "it is an object array, which holds a pickle; in Python, tnio.restore and "
                    "tnio.convert read it without running it");
    }
    const char *rest = code + 1;
    if (!code[0] || !take_digits(&rest, &out->item_size) || (*rest && *rest != '[') ||
        !checked_mul(out->item_size, code[0] == 'U' ? 4 : 1, &out->item_size)) {
        return fail_syntax("descr", err);
    }
    memcpy(out->code, code, strlen(code) + 1);
    bool has_order = code[0] != 'V' && code[0] != 'S';
    out->big_endian = has_order && (descr[0] == '>' || (descr[0] != '<' && !HOST_IS_LITTLE_ENDIAN));
    return TNIO_OK;
}

static tnio_status parse_item(const char **at, int *seen, npy_info *out, tnio_error **err) {
    char key[NPY_CODE_SIZE] = "";
    if (!take_string(at, key) || !take_word(at, ":")) {
        return fail_syntax("key", err);
    }
    if (strcmp(key, "descr") == 0) {
        *seen |= HAS_DESCR;
        return parse_descr(at, out, err);
    }
    if (strcmp(key, "shape") == 0) {
        *seen |= HAS_SHAPE;
        return take_shape(at, out) ? TNIO_OK : fail_syntax(key, err);
    }
    if (strcmp(key, "fortran_order") == 0) {
        *seen |= HAS_ORDER;
        bool fortran = take_word(at, "True");
        out->order = fortran ? TNIO_COLUMN_MAJOR : TNIO_ROW_MAJOR;
        return fortran || take_word(at, "False") ? TNIO_OK : fail_syntax(key, err);
    }
    return FAIL(err, TNIO_ERR_CORRUPT, "its NPY header has the unknown key \"%s\"", key);
}

tnio_status npy_parse(const char *text, int64_t size, npy_info *out, tnio_error **err) {
    const char *at = text;
    int seen = 0;
    if (!take_word(&at, "{")) {
        return fail_syntax("dictionary", err);
    }
    for (bool more = true; !take_word(&at, "}"); more = take_word(&at, ",")) {
        if (!more) {
            return fail_syntax("dictionary", err);
        }
        TRY(parse_item(&at, &seen, out, err));
    }
    skip_spaces(&at);
    if (seen != HAS_ALL || at != text + size) {
        return fail_syntax("dictionary of descr, fortran_order and shape", err);
    }
    out->data_size = out->item_size;
    for (int64_t axis = 0; axis < out->rank; axis++) {
        if (!checked_mul(out->data_size, out->shape[axis], &out->data_size)) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "the size that its shape claims overflows 64 bits");
        }
    }
    return TNIO_OK;
}
