/* ZIP, NPY and the tenet header. */
#include <stdio.h>
#include <zlib.h>

#include "plugins/formats/npz/npy/header.h"
#include "tests/system/fuzz/fuzz.h"

enum { LOCAL_SIZE = 30, CENTRAL_SIZE = 46, MOST_BLOCKS = 200 };

static uint32_t crc_of_member(const unsigned char *data, int64_t size, bool is_deflated) {
    static unsigned char inflated[1 << 16];
    z_stream stream = {.next_in = (unsigned char *)data,
                       .avail_in = (uInt)size,
                       .next_out = inflated,
                       .avail_out = sizeof inflated};
    if (is_deflated && inflateInit2(&stream, -MAX_WBITS) == Z_OK) {
        (void)inflate(&stream, Z_FINISH);
        inflateEnd(&stream);
        return (uint32_t)crc32(0, inflated, (uInt)stream.total_out);
    }
    return (uint32_t)crc32(0, data, (uInt)size);
}

static void repair_crcs(buffer *file) {
    unsigned char *bytes = file->data;
    for (int64_t at = 0; at + CENTRAL_SIZE <= file->size; at++) {
        unsigned char *entry = bytes + at;
        int64_t local = *entry == 'P' && !memcmp(entry, "PK\1\2", 4)
                            ? (int64_t)load_le(entry + 42, 4)
                            : file->size;
        if (local + LOCAL_SIZE > file->size) {
            continue;
        }
        int64_t start = local + LOCAL_SIZE +
                        (int64_t)(load_le(bytes + local + 26, 2) + load_le(bytes + local + 28, 2));
        int64_t size = (int64_t)load_le(entry + 20, 4);
        if (start + size <= file->size) {
            uint32_t crc = crc_of_member(bytes + start, size, entry[10] == Z_DEFLATED);
            store_le(entry + 16, crc, 4);
            store_le(bytes + local + 14, crc, 4);
        }
    }
}

void fuzz_zip(const buffer *input) {
    SCOPED_BUFFER(file);
    buffer_append(&file, input->data, input->size);
    /* The last byte, the length of an archive's comment, leaves the CRCs alone if it is 0xff. */
    if (file.size > 0 && ((unsigned char *)file.data)[file.size - 1] == 0xff) {
        ((char *)file.data)[file.size - 1] = 0;
    } else {
        repair_crcs(&file);
    }
    open_and_exercise(&file);
}

typedef struct archive {
    buffer file, directory;
    uint64_t count;
} archive;

static void archive_clear(archive *self) {
    buffer_clear(&self->file);
    buffer_clear(&self->directory);
}

static void add_member(archive *self, const char *name, const buffer *content) {
    unsigned char local[LOCAL_SIZE] = "PK\3\4\x14";
    unsigned char central[CENTRAL_SIZE] = "PK\1\2\x14";
    store_le(local + 14, crc_of_member(content->data, content->size, false), 4);
    store_le(local + 18, (uint64_t)content->size, 4);
    store_le(local + 22, (uint64_t)content->size, 4);
    store_le(local + 26, strlen(name), 2);
    memcpy(central + 6, local + 4, LOCAL_SIZE - 4);
    store_le(central + 42, (uint64_t)self->file.size, 4);
    buffer_append(&self->file, local, sizeof local);
    buffer_append_text(&self->file, name);
    buffer_append(&self->file, content->data, content->size);
    buffer_append(&self->directory, central, sizeof central);
    buffer_append_text(&self->directory, name);
    self->count++;
}

static void end_archive(archive *self) {
    unsigned char end[22] = "PK\5\6";
    store_le(end + 8, self->count << 16 | self->count, 4);
    store_le(end + 12, (uint64_t)self->directory.size, 4);
    store_le(end + 16, (uint64_t)self->file.size, 4);
    buffer_append(&self->file, self->directory.data, self->directory.size);
    buffer_append(&self->file, end, sizeof end);
}

/* As a file, as the dictionary of a file whose lengths are right, and as a member. */
void fuzz_npy(const buffer *input) {
    SCOPED_BUFFER(file);
    npy_info info;
    if (*buffer_text(input) == *NPY_MAGIC) {
        buffer_append(&file, input->data, input->size);
    } else {
        tnio_error *error = NULL;
        npy_parse(buffer_text(input), input->size, &info, &error);
        int64_t size = settle(&error) ? min_i64(info.data_size, 1 << 14) : 0;
        buffer_append(&file, NPY_MAGIC "\2", NPY_LENGTH_OFFSET);
        store_le(buffer_extend(&file, 4), (uint64_t)input->size, 4);
        buffer_append(&file, input->data, input->size);
        memset(buffer_extend(&file, size), 0x3f, (size_t)size);
    }
    open_and_exercise(&file);
    __attribute__((cleanup(archive_clear))) archive wrapped = {0};
    add_member(&wrapped, "a/b.npy", &file);
    end_archive(&wrapped);
    open_and_exercise(&wrapped.file);
}

/* The input is the header's text. Blocks are read only on demand, so stand-ins let it open. */
void fuzz_tenet(const buffer *input) {
    __attribute__((cleanup(archive_clear))) archive wrapped = {0};
    SCOPED_BUFFER(member);
    char text[32];
    tnio_error *error = NULL;
    (void)snprintf(text, sizeof text, "U%d", (int)input->size);
    npy_write_header(&(npy_header){text, TNIO_ROW_MAJOR, 0, NULL}, &member, &error);
    for (int64_t i = 0; i < input->size; i++) {
        store_le(buffer_extend(&member, 4), ((unsigned char *)input->data)[i], 4);
    }
    add_member(&wrapped, "header.npy", &member);
    npy_write_header(&(npy_header){"f8", TNIO_ROW_MAJOR, 0, NULL}, &member, &error);
    buffer_append(&member, &(double){0}, sizeof(double));
    const char *claim = strstr(buffer_text(input), "\"num_blocks\":");
    int64_t count = claim ? strtoll(claim + strlen("\"num_blocks\":"), NULL, 10) : 0;
    for (int i = 0; i < min_i64(count, MOST_BLOCKS); i++) {
        (void)snprintf(text, sizeof text, "b%d.npy", i);
        add_member(&wrapped, text, &member);
    }
    end_archive(&wrapped);

    SCOPED(document, document);
    document = open_bytes(&wrapped.file, &error);
    tnio_tensor *tensor = tnio_document_tensor_at(document, 0);
    if (settle(&error) && tensor && tnio_tensor_size(tensor) < 1 << 18) {
        tnio_document_verify(document, NULL, &error);
        settle(&error);
        require(tnio_tensor_allocate(tensor, &(void *){NULL}, &error) == TNIO_OK,
                "it takes numbers", error);
        exercise(document, input->size);
    }
}
