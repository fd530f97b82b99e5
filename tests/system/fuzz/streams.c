/* The two CBOR formats. Both start with 8 bytes of magic and the length of a manifest. */
#include "support/hash.h"
#include "tests/system/fuzz/fuzz.h"

enum { MANIFEST_OFFSET = 16, ROOM = 1 << 14, MOST_ROOM = 1 << 18, ATTEMPTS = 8, FINGERPRINT = 16 };

static void resize(buffer *file, int64_t size) {
    int64_t added = size - file->size;
    added > 0 ? (void)memset(buffer_extend(file, added), 0, (size_t)added)
              : buffer_truncate(file, size);
}

static const char *after(const tnio_error *error, const char *words) {
    const char *found = strstr(tnio_error_message(error), words);
    return found ? found + strlen(words) : NULL;
}

/* The library's message says which size or fingerprint it wanted. */
static bool repair(buffer *file, int64_t header_size, const tnio_error *error) {
    const char *needed = after(error, "but needs at least ");
    const char *size = needed ? needed : after(error, "its content ends after ");
    if (size) {
        int64_t wanted = strtoll(size, NULL, 10);
        resize(file, max_i64(header_size, min_i64(wanted, MOST_ROOM)));
        return wanted <= MOST_ROOM;
    }
    const char *right = after(error, "numbers and layout ");
    const char *rest = after(error, "; if it is not damaged");
    const char *wrong = rest ? rest - strlen("; if it is not damaged") - FINGERPRINT : NULL;
    char *place =
        right && wrong ? memmem(file->data, (size_t)header_size, wrong, FINGERPRINT) : NULL;
    return place && memcmp(right, wrong, FINGERPRINT) != 0 && memcpy(place, right, FINGERPRINT);
}

static void fill_chunks(buffer *file, int64_t header_size, const tnio_document *document) {
    static const char key[] = "jchunk_size";
    char *bytes = file->data;
    const unsigned char *head = memmem(bytes, (size_t)header_size, key, strlen(key));
    int64_t chunk = 0;
    head += head ? strlen(key) : 0;
    for (int i = 0; head && *head >= 24 && *head <= 26 && i < 1 << (*head - 24); i++) {
        chunk = chunk << 8 | head[1 + i];
    }
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    tnio_document_list_tensors(document, &tensors, &count, NULL);
    uint64_t header_sum = load_le(bytes + header_size - 8, 8);
    for (int64_t i = 0, end = header_size; chunk > 0 && i < count; i++) {
        int64_t size = tnio_tensor_size(tensors[i]);
        int64_t start = size ? (end + 63) & -64 : end;
        end = start + size;
        for (int64_t done = 0; done < size && end + 8 <= file->size; done += chunk, end += 8) {
            size_t length = (size_t)min_i64(chunk, size - done);
            memset(bytes + start + done, 0x3f, length);
            store_le(bytes + end,
                     hash_bytes(bytes + start + done, (int64_t)length,
                                header_sum ^ (uint64_t)(start + done)),
                     8);
        }
    }
}

/* Takes all of the input after its first 16 bytes as the manifest, and makes up the rest. */
static void complete(const buffer *input, const char *magic, bool has_checksums) {
    SCOPED_BUFFER(file);
    int64_t header_size = input->size + (has_checksums ? 8 : 0);
    buffer_append(&file, input->data, input->size);
    resize(&file, header_size + ROOM);
    memcpy(file.data, magic, 8);
    store_le((char *)file.data + 8, (uint64_t)(input->size - MANIFEST_OFFSET), 8);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        tnio_error *error = NULL;
        SCOPED(document, document);
        if (has_checksums) {
            store_le((char *)file.data + input->size,
                     hash_bytes(file.data, (int64_t)input->size, 0), 8);
        }
        document = open_bytes(&file, &error);
        if (document) {
            has_checksums ? fill_chunks(&file, header_size, document)
                          : (void)memset((char *)file.data + header_size, 0x3f,
                                         (size_t)(file.size - header_size));
            exercise(document, input->size);
        }
        bool is_repaired = error && repair(&file, header_size, error);
        settle(&error);
        if (!is_repaired) {
            return;
        }
    }
}

static void fuzz_stream(const buffer *input, const char *magic, bool has_checksums) {
    /* An input whose first byte is spoilt is a bare manifest. */
    if (input->size <= MANIFEST_OFFSET || *buffer_text(input) == *magic) {
        open_and_exercise(input);
    } else {
        complete(input, magic, has_checksums);
    }
}

void fuzz_cbor(const buffer *input) {
    fuzz_stream(input, "\x89TNIO\r\n\n", true);
}

void fuzz_ariadnetor(const buffer *input) {
    fuzz_stream(input, "ARIADMPS", false);
}
