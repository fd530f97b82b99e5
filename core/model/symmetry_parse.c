/* Symmetries from text:
 *     product = factor { ("x" | "*") factor }
 *     factor  = "(" product ")" | "trivial" | name [ "(" integer { "," integer } ")" ]
 * A name is a kind's id or alias, or an alias with one parameter joined to it, as in "Z3". */
#include "core/model/symmetry.h"

enum { MAX_PARAMS = 64 };

static bool skip(const char **text, const char *one_of) {
    *text += strspn(*text, " \t");
    bool found = **text && strchr(one_of, **text);
    *text += found;
    return found;
}

static tnio_status fail_syntax(const char *rest, const char *expected, tnio_error **err) {
    return FAIL(err, TNIO_ERR_ARGUMENT, "expected %s at %s%.20s%s", expected,
                *rest ? "\"" : "the end", rest, *rest ? "\"" : "");
}

static tnio_status read_word(const char **text, buffer *word, tnio_error **err) {
    skip(text, "");
    int64_t length = (int64_t)strcspn(*text, " \t()*,");
    buffer_truncate(word, 0);
    if (!length) {
        return fail_syntax(*text, "a name or number", err);
    }
    TRY_MEMORY(buffer_append(word, *text, length), err);
    *text += length;
    return TNIO_OK;
}

static bool takes_params(tnio_context *ctx, const char *name, int64_t count) {
    const tnio_sector_kind *kind = NULL;
    tnio_context_find(ctx, TNIO_SECTOR_INTERFACE, name, (const void **)&kind, NULL);
    return kind && kind->num_params == count;
}

/* "U1" may also be typed "U(1)", and "Z3" is "Z(3)". A name without parameters wins. */
static tnio_status make_kind(tnio_context *ctx, const char *name, int64_t count,
                             const int64_t *params, tnio_symmetry **out, tnio_error **err) {
    SCOPED_BUFFER(other);
    if (count == 1 && buffer_printf(&other, "%s%" PRId64, name, params[0]) &&
        takes_params(ctx, other.data, 0)) {
        return tnio_symmetry_new(ctx, other.data, 0, NULL, out, err);
    }
    int64_t stem = (int64_t)strlen(name);
    while (stem > 0 && name[stem - 1] >= '0' && name[stem - 1] <= '9') {
        stem--;
    }
    int64_t joined = 0;
    buffer_truncate(&other, 0);
    if (count == 0 && parse_integer(name + stem, &joined) && !takes_params(ctx, name, 0) &&
        buffer_append(&other, name, stem) && takes_params(ctx, other.data, 1)) {
        return tnio_symmetry_new(ctx, other.data, 1, &joined, out, err);
    }
    return other.failed ? FAIL_MEMORY(err) : tnio_symmetry_new(ctx, name, count, params, out, err);
}

/* "U1xZ2" is read as one word. Unless a kind has that name, all from the "x" on is given back. */
static void split_joined_product(tnio_context *ctx, buffer *name, const char **text) {
    const char *word = buffer_text(name);
    const void *kind = NULL;
    for (int64_t i = 1; i < name->size; i++) {
        if (strchr("xX", word[i]) && word[i - 1] >= '0' && word[i - 1] <= '9') {
            if (!strchr(word, '.') &&
                tnio_context_find(ctx, TNIO_SECTOR_INTERFACE, word, &kind, NULL) != TNIO_OK) {
                *text -= name->size - i;
                buffer_truncate(name, i);
            }
            return;
        }
    }
}

static tnio_status parse_kind(tnio_context *ctx, const char **text, tnio_symmetry **out,
                              tnio_error **err) {
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(number);
    TRY(read_word(text, &name, err));
    split_joined_product(ctx, &name, text);
    if (equal_ignoring_case(name.data, "trivial")) {
        return tnio_symmetry_new(ctx, NULL, 0, NULL, out, err);
    }
    int64_t params[MAX_PARAMS];
    int64_t count = 0;
    for (bool more = skip(text, "("); more; more = skip(text, ",")) {
        TRY(read_word(text, &number, err));
        if (count == MAX_PARAMS || !parse_integer(number.data, &params[count++])) {
            return fail_syntax(number.data, "an integer", err);
        }
    }
    if (count != 0 && !skip(text, ")")) {
        return fail_syntax(*text, "\")\"", err);
    }
    return make_kind(ctx, name.data, count, params, out, err);
}

static void free_factors(buffer *factors) {
    for (int64_t i = 0; i < BUFFER_COUNT(factors, tnio_symmetry *); i++) {
        tnio_symmetry_free(((tnio_symmetry **)factors->data)[i]);
    }
    buffer_clear(factors);
}

static tnio_status parse_product(tnio_context *ctx, const char **text, int64_t depth,
                                 tnio_symmetry **out, tnio_error **err) {
    if (depth > ctx->limits.max_nesting) {
        return FAIL(err, TNIO_ERR_LIMIT, "it is nested deeper than the limit max_nesting");
    }
    __attribute__((cleanup(free_factors))) buffer factors = {0};
    do {
        SCOPED(symmetry, factor);
        if (skip(text, "(")) {
            TRY(parse_product(ctx, text, depth + 1, &factor, err));
            if (!skip(text, ")")) {
                return fail_syntax(*text, "\")\"", err);
            }
        } else {
            TRY(parse_kind(ctx, text, &factor, err));
        }
        TRY_MEMORY(buffer_append(&factors, &factor, sizeof(tnio_symmetry *)), err);
        factor = NULL;
    } while (skip(text, "xX*"));
    return symmetry_combine(ctx, BUFFER_COUNT(&factors, tnio_symmetry *), factors.data, out, err);
}

tnio_status tnio_symmetry_parse(tnio_context *ctx, const char *text, tnio_symmetry **out,
                                tnio_error **err) {
    ENTER_OUT(err, out, ctx, text);
    SCOPED(symmetry, self);
    const char *rest = text;
    TRY_AT(parse_product(ctx, &rest, 0, &self, err), err, "symmetry \"%.80s\"", text);
    if (*rest) {
        TRY_AT(fail_syntax(rest, "\" x \"", err), err, "symmetry \"%.80s\"", text);
    }
    *out = TAKE(self);
    return TNIO_OK;
}
