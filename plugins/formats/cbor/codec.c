#include "plugins/formats/cbor/codec.h"

#include <cbor.h>
#include <math.h>

/* ---- Encoding -------------------------------------------------------------------------------- */

enum { MAX_HEAD = 9 };

static void encode_text(const char *text, buffer *out) {
    unsigned char head[MAX_HEAD];
    buffer_append(out, head, (int64_t)cbor_encode_string_start(strlen(text), head, MAX_HEAD));
    buffer_append_text(out, text);
}

static size_t encode_float(double number, unsigned char *head) {
    if (!isnan(number)) {
        return cbor_encode_double(number, head, MAX_HEAD);
    }
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    store_le(head + 1, bits, sizeof bits);
    return cbor_encode_bytestring_start(sizeof bits, head, 1) + sizeof bits;
}

/* Anything but text, without its children. */
static size_t encode_head(const tnio_value *value, int32_t type, unsigned char *head) {
    switch (type) {
    case TNIO_BOOL:
        return cbor_encode_bool(tnio_value_int(value) != 0, head, MAX_HEAD);
    case TNIO_INT: {
        int64_t number = tnio_value_int(value);
        return number < 0 ? cbor_encode_negint(~(uint64_t)number, head, MAX_HEAD)
                          : cbor_encode_uint((uint64_t)number, head, MAX_HEAD);
    }
    case TNIO_UINT:
        return cbor_encode_uint(tnio_value_uint(value), head, MAX_HEAD);
    case TNIO_FLOAT:
        return encode_float(tnio_value_float(value), head);
    case TNIO_LIST:
        return cbor_encode_array_start((size_t)tnio_value_count(value), head, MAX_HEAD);
    case TNIO_MAP:
        return cbor_encode_map_start((size_t)tnio_value_count(value), head, MAX_HEAD);
    default:
        return cbor_encode_null(head, MAX_HEAD);
    }
}

static void encode_value(const tnio_value *value, buffer *out) {
    int32_t type = tnio_value_type(value);
    if (type == TNIO_TEXT) {
        encode_text(tnio_value_text(value), out);
        return;
    }
    unsigned char head[MAX_HEAD];
    buffer_append(out, head, (int64_t)encode_head(value, type, head));
    int64_t count = type == TNIO_LIST || type == TNIO_MAP ? tnio_value_count(value) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (type == TNIO_MAP) {
            encode_text(tnio_value_key(value, i), out);
        }
        encode_value(tnio_value_at(value, i), out);
    }
}

tnio_status codec_encode(const tnio_value *value, buffer *out, tnio_error **err) {
    encode_value(value, out);
    return out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* ---- Tokens: one for each callback of libcbor's stream decoder ------------------------------- */

typedef enum token_kind {
    TOKEN_UNSIGNED,
    TOKEN_NEGATIVE,
    TOKEN_BYTES,
    TOKEN_TEXT,
    TOKEN_LIST,
    TOKEN_MAP,
    TOKEN_FLOAT,
    TOKEN_BOOL,
    TOKEN_NULL,
    TOKEN_TAG,
    TOKEN_BREAK
} token_kind;

typedef struct token {
    token_kind kind;
    bool indefinite;
    const char *extension; /* what it is, if only a lenient decoder accepts it */
    uint64_t argument;     /* an integer, a length or a count */
    double number;
    const unsigned char *bytes;
} token;

#if CBOR_MAJOR_VERSION == 0 && CBOR_MINOR_VERSION < 9
typedef size_t cbor_length;
#else
typedef uint64_t cbor_length;
#endif

#define CALLBACK(name, parameters, ...)                                                            \
    static void on_##name parameters {                                                             \
        *(token *)out = (token){__VA_ARGS__};                                                      \
    }
#define INTEGER_CALLBACKS(bits)                                                                    \
    CALLBACK(uint##bits, (void *out, uint##bits##_t n), .kind = TOKEN_UNSIGNED, .argument = n)     \
    CALLBACK(negint##bits, (void *out, uint##bits##_t n), .kind = TOKEN_NEGATIVE, .argument = n)
#define INDEFINITE_CALLBACK(name, what)                                                            \
    CALLBACK(name, (void *out), .kind = (what), .indefinite = true,                                \
             .extension = "an indefinite length")

INTEGER_CALLBACKS(8)
INTEGER_CALLBACKS(16)
INTEGER_CALLBACKS(32)
INTEGER_CALLBACKS(64)
INDEFINITE_CALLBACK(open_bytes, TOKEN_BYTES)
INDEFINITE_CALLBACK(open_text, TOKEN_TEXT)
INDEFINITE_CALLBACK(open_list, TOKEN_LIST)
INDEFINITE_CALLBACK(open_map, TOKEN_MAP)
CALLBACK(bytes, (void *out, cbor_data data, cbor_length n), .kind = TOKEN_BYTES, .argument = n,
         .bytes = data)
CALLBACK(text, (void *out, cbor_data data, cbor_length n), .kind = TOKEN_TEXT, .argument = n,
         .bytes = data)
CALLBACK(list, (void *out, cbor_length n), .kind = TOKEN_LIST, .argument = n)
CALLBACK(map, (void *out, cbor_length n), .kind = TOKEN_MAP, .argument = n)
CALLBACK(tag, (void *out, uint64_t n), .kind = TOKEN_TAG, .argument = n, .extension = "a tag")
CALLBACK(short_float, (void *out, float x), .kind = TOKEN_FLOAT, .number = x,
         .extension = "a float of less than 64 bits")
CALLBACK(float, (void *out, double x), .kind = TOKEN_FLOAT, .number = x)
CALLBACK(boolean, (void *out, bool truth), .kind = TOKEN_BOOL, .argument = truth)
CALLBACK(null, (void *out), .kind = TOKEN_NULL)
CALLBACK(undefined, (void *out), .kind = TOKEN_NULL, .extension = "an undefined value")
CALLBACK(break, (void *out), .kind = TOKEN_BREAK)

static const struct cbor_callbacks callbacks = {
    .uint8 = on_uint8,
    .uint16 = on_uint16,
    .uint32 = on_uint32,
    .uint64 = on_uint64,
    .negint8 = on_negint8,
    .negint16 = on_negint16,
    .negint32 = on_negint32,
    .negint64 = on_negint64,
    .byte_string = on_bytes,
    .byte_string_start = on_open_bytes,
    .string = on_text,
    .string_start = on_open_text,
    .array_start = on_list,
    .indef_array_start = on_open_list,
    .map_start = on_map,
    .indef_map_start = on_open_map,
    .tag = on_tag,
    .float2 = on_short_float,
    .float4 = on_short_float,
    .float8 = on_float,
    .boolean = on_boolean,
    .null = on_null,
    .undefined = on_undefined,
    .indef_break = on_break,
};

/* ---- Decoding -------------------------------------------------------------------------------- */

typedef struct decoder {
    const unsigned char *data;
    int64_t size;
    int64_t position;
    int64_t token_start;
    int64_t max_nesting;
    bool lenient;
    buffer *string; /* the latest one */
    buffer *integers;
    tnio_error **err;
} decoder;

#define MALFORMED(self, ...) FAIL((self)->err, TNIO_ERR_CORRUPT, __VA_ARGS__)

static tnio_status read_token(decoder *self, token *out) {
    enum { FIRST_SHORT_TAG = 0xc0, LAST_SHORT_TAG = 0xd7 };
    self->token_start = self->position;
    if (self->position == self->size) {
        return MALFORMED(self, "it ends where an item is due");
    }
    const unsigned char *next = self->data + self->position;
    if (*next >= FIRST_SHORT_TAG && *next <= LAST_SHORT_TAG) {
        /* libcbor 0.8 refuses the tags from 6 to 20. */
        on_tag(out, (uint64_t)(*next - FIRST_SHORT_TAG));
        self->position++;
        return TNIO_OK;
    }
    struct cbor_decoder_result result =
        cbor_stream_decode(next, (size_t)(self->size - self->position), &callbacks, out);
    if (result.status == CBOR_DECODER_NEDATA) {
        return MALFORMED(self, "an item runs past the end");
    }
    if (result.status != CBOR_DECODER_FINISHED) {
        return MALFORMED(self, "no supported item starts with 0x%02x", *next);
    }
    self->position += (int64_t)result.read;
    return TNIO_OK;
}

static tnio_status next_token(decoder *self, token *out) {
    do {
        TRY(read_token(self, out));
        if (out->extension && !self->lenient) {
            return MALFORMED(self, "%s is not allowed", out->extension);
        }
    } while (out->kind == TOKEN_TAG);
    return TNIO_OK;
}

static tnio_status gather_string(decoder *self, const token *first) {
    buffer_truncate(self->string, 0);
    buffer_append(self->string, first->bytes, (int64_t)first->argument);
    while (first->indefinite) {
        token piece = {0};
        TRY(read_token(self, &piece));
        if (piece.kind == TOKEN_BREAK) {
            break;
        }
        if (piece.kind != first->kind || piece.indefinite) {
            return MALFORMED(self, "a string has a piece of another type");
        }
        buffer_append(self->string, piece.bytes, (int64_t)piece.argument);
    }
    return self->string->failed ? FAIL_MEMORY(self->err) : TNIO_OK;
}

static tnio_status gather_text(decoder *self, const token *first) {
    TRY(gather_string(self, first));
    if ((int64_t)strlen(buffer_text(self->string)) != self->string->size) {
        return MALFORMED(self, "text holds a NUL character");
    }
    return utf8_is_valid(buffer_text(self->string)) ? TNIO_OK
                                                    : MALFORMED(self, "text is not valid UTF-8");
}

static tnio_status decode_nan(decoder *self, const token *item, tnio_value *value) {
    double number = 0;
    if (item->argument == sizeof number) {
        uint64_t bits = load_le(item->bytes, sizeof bits);
        memcpy(&number, &bits, sizeof number);
    }
    return isnan(number) ? tnio_value_set_float(value, number, self->err)
                         : MALFORMED(self, "a byte string is not the 8 bytes of a NaN");
}

static tnio_status decode_byte_list(decoder *self, const token *item, tnio_value *value) {
    TRY(gather_string(self, item));
    TRY(tnio_value_set_list(value, self->err));
    const unsigned char *bytes = self->string->data;
    for (int64_t i = 0; i < self->string->size; i++) {
        TRY(tnio_value_set_int(tnio_value_push(value, self->err), bytes[i], self->err));
    }
    return TNIO_OK;
}

/* Adds the member that the key `item` names, and moves `item` on to its value. */
static tnio_status add_member(decoder *self, token *item, tnio_value *map, tnio_value **member) {
    if (item->kind != TOKEN_TEXT) {
        return MALFORMED(self, "a map key is not text");
    }
    TRY(gather_text(self, item));
    int64_t count = tnio_value_count(map);
    *member = tnio_value_put(map, buffer_text(self->string), self->err);
    if (*member && tnio_value_count(map) == count) {
        return MALFORMED(self, "duplicate map key \"%s\"", buffer_text(self->string));
    }
    return next_token(self, item);
}

/* Most of a description is lists of small integers. This makes a list of the up to `most` that come
 * next, without a token for each. */
static tnio_status decode_leading_integers(decoder *self, uint64_t most, tnio_value *list) {
    enum { NEGATIVE = 0x20, ARGUMENT = 0x1f, ONE_BYTE = 24, FOUR_BYTES = 26, LONGEST = 5 };
    buffer_truncate(self->integers, 0);
    const unsigned char *next = self->data + self->position;
    const unsigned char *end = self->data + self->size;
    for (; most > 0 && end - next >= LONGEST && (*next & ~NEGATIVE) <= FOUR_BYTES; most--) {
        unsigned head = *next++;
        int64_t number = head & ARGUMENT;
        if (number >= ONE_BYTE) {
            const unsigned char *after = next + (1 << (number - ONE_BYTE));
            for (number = 0; next < after; next++) {
                number = number << 8 | *next;
            }
        }
        number = head & NEGATIVE ? -1 - number : number;
        TRY_MEMORY(buffer_append(self->integers, &number, sizeof number), self->err);
    }
    self->position = next - self->data;
    return tnio_value_set_ints(list, BUFFER_COUNT(self->integers, int64_t), self->integers->data,
                               self->err);
}

static tnio_status decode_item(decoder *self, const token *item, int64_t depth, tnio_value *value);

static tnio_status decode_children(decoder *self, const token *head, int64_t depth,
                                   tnio_value *value) {
    bool is_map = head->kind == TOKEN_MAP;
    int64_t left = self->size - self->position;
    if (depth >= self->max_nesting) {
        return FAIL(self->err, TNIO_ERR_LIMIT,
                    "nested deeper than %" PRId64 " levels (the limit max_nesting)",
                    self->max_nesting);
    }
    if (head->argument > (uint64_t)(is_map ? left / 2 : left)) {
        return MALFORMED(self, "%s claims %" PRIu64 " items, but only %" PRId64 " bytes follow",
                         is_map ? "a map" : "an array", head->argument, left);
    }
    if (is_map) {
        TRY(tnio_value_set_map(value, self->err));
    } else {
        TRY(decode_leading_integers(self, head->argument, value));
    }
    for (uint64_t i = (uint64_t)tnio_value_count(value); head->indefinite || i < head->argument;
         i++) {
        token item = {0};
        TRY(next_token(self, &item));
        if (head->indefinite && item.kind == TOKEN_BREAK) {
            break;
        }
        tnio_value *child = NULL;
        if (is_map) {
            TRY(add_member(self, &item, value, &child));
        } else {
            child = tnio_value_push(value, self->err);
        }
        TRY_MEMORY(child, self->err);
        TRY(decode_item(self, &item, depth + 1, child));
    }
    return TNIO_OK;
}

static tnio_status decode_item(decoder *self, const token *item, int64_t depth, tnio_value *value) {
    switch (item->kind) {
    case TOKEN_UNSIGNED:
        return tnio_value_set_uint(value, item->argument, self->err);
    case TOKEN_NEGATIVE:
        return item->argument > INT64_MAX
                   ? MALFORMED(self, "an integer is below -2^63")
                   : tnio_value_set_int(value, -1 - (int64_t)item->argument, self->err);
    case TOKEN_BYTES:
        return self->lenient ? decode_byte_list(self, item, value) : decode_nan(self, item, value);
    case TOKEN_TEXT:
        TRY(gather_text(self, item));
        return tnio_value_set_text(value, buffer_text(self->string), self->err);
    case TOKEN_LIST:
    case TOKEN_MAP:
        return decode_children(self, item, depth, value);
    case TOKEN_FLOAT:
        return tnio_value_set_float(value, item->number, self->err);
    case TOKEN_BOOL:
        return tnio_value_set_bool(value, item->argument != 0, self->err);
    case TOKEN_NULL:
        return TNIO_OK;
    default:
        return MALFORMED(self, "a break stands where an item is due");
    }
}

static tnio_status decode_root(decoder *self, tnio_value *root) {
    token item = {0};
    TRY(next_token(self, &item));
    TRY(decode_item(self, &item, 0, root));
    self->token_start = self->position;
    return self->position == self->size ? TNIO_OK
                                        : MALFORMED(self, "%" PRId64 " bytes remain after the item",
                                                    self->size - self->position);
}

tnio_status codec_decode(const tnio_context *ctx, const void *data, int64_t size, int32_t flags,
                         tnio_value **out, tnio_error **err) {
    SCOPED_BUFFER(string);
    SCOPED_BUFFER(integers);
    SCOPED(value, root);
    decoder self = {.data = data,
                    .size = size,
                    .max_nesting = tnio_context_limit(ctx, "max_nesting"),
                    .lenient = (flags & CODEC_LENIENT) != 0,
                    .string = &string,
                    .integers = &integers,
                    .err = err};
    *out = NULL;
    TRY(tnio_value_new(&root, err));
    TRY_AT(decode_root(&self, root), err, "CBOR byte %" PRId64, self.token_start);
    *out = TAKE(root);
    return TNIO_OK;
}
