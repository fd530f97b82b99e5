#include "plugins/formats/npz/zip/writer.h"

#include "plugins/formats/npz/zip/packer.h"
#include "plugins/formats/npz/zip/zip.h"
#include "support/support.h"

enum { CRC_CHUNK = 1 << 18, CRC_SIZE = 4 };
/* Far beyond any disk, and low enough that no sum of offsets and sizes can overflow. */
#define MAX_ARCHIVE_SIZE (INT64_C(1) << 61)

/* It measures while it has neither `records` nor `packer`. */
struct zip_writer {
    tnio_extents *records; /* for stored members */
    zip_packer *packer;    /* for deflated ones */
    int64_t position, count;
    buffer head;
    /* Measuring gives that of stored members but for their CRCs, which their threads put in. */
    buffer directory;
    int64_t next_entry; /* in the directory */
};

/* ---- Stored members -------------------------------------------------------------------------- */

/* Of the content's prefix, which follows the local header in the record's head. */
static uint32_t prefix_crc(const tnio_extent *record) {
    const char *head = record->head;
    int64_t size = ZIP_LOCAL_HEADER_SIZE + (int64_t)(load_le(head + 26, 2) + load_le(head + 28, 2));
    return zip_crc(0, head + size, record->head_size - size);
}

static tnio_status hash_chunk(const tnio_extent *record, int64_t chunk, int64_t count,
                              const void *const *parts, const int64_t *sizes, uint64_t *out,
                              tnio_error **err) {
    (void)err;
    uint32_t crc = chunk == 0 ? prefix_crc(record) : 0;
    for (int64_t i = 0; i < count; i++) {
        crc = zip_crc(crc, parts[i], sizes[i]);
    }
    *out = crc;
    return TNIO_OK;
}

static void seal_member(void *user, const tnio_extent *record, const uint64_t *checksums,
                        void *head) {
    const zip_writer *self = user;
    uint32_t crc = record->size > 0 ? (uint32_t)checksums[0] : prefix_crc(record);
    for (int64_t at = CRC_CHUNK; at < record->size; at += CRC_CHUNK) {
        crc = zip_crc_join(crc, (uint32_t)checksums[at / CRC_CHUNK],
                           min_i64(CRC_CHUNK, record->size - at));
    }
    store_le((char *)head + ZIP_LOCAL_CRC, crc, CRC_SIZE);
    store_le((char *)self->directory.data + record->tag + ZIP_CENTRAL_CRC, crc, CRC_SIZE);
}

static tnio_status add_stored(zip_writer *self, zip_entry entry, zip_content content,
                              int64_t offset, tnio_error **err) {
    entry.packed_size = entry.size;
    entry.wide = entry.size >= ZIP_MAX_32;
    buffer_truncate(&self->head, 0);
    zip_append_local_header(&self->head, &entry);
    self->position += self->head.size + entry.size;
    if (!self->records) {
        zip_append_central_header(&self->directory, &entry);
        return self->head.failed ? FAIL_MEMORY(err) : TNIO_OK;
    }
    TRY_MEMORY(buffer_append(&self->head, content.prefix, content.prefix_size), err);
    tnio_extent record = {.struct_size = sizeof record,
                          .tensor = content.tensor,
                          .offset = offset,
                          .size = entry.size - content.prefix_size,
                          .position = entry.offset + self->head.size,
                          .head = self->head.data,
                          .head_size = self->head.size,
                          .chunk_size = CRC_CHUNK,
                          .tag = (uint64_t)self->next_entry};
    self->next_entry += zip_central_header_size(&entry);
    return tnio_extents_add(self->records, &record, err);
}

tnio_status zip_add(zip_writer *self, const char *name, zip_content content, tnio_error **err) {
    int64_t offset = 0;
    int64_t size = tnio_tensor_size(content.tensor);
    if (content.tensor && content.block >= 0) {
        TRY(tnio_tensor_block(content.tensor, content.block, NULL, NULL, &offset, &size, err));
    }
    zip_entry entry = {.name = name,
                       .name_size = (int64_t)strlen(name),
                       .comment = content.comment,
                       .offset = self->position};
    if (entry.name_size > ZIP_MAX_16) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "a member's name has %" PRId64 " bytes, and ZIP allows 65535", entry.name_size);
    }
    if (size > MAX_ARCHIVE_SIZE - self->position - content.prefix_size) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "member %s takes the archive past 2^61 bytes", name);
    }
    entry.size = content.prefix_size + size;
    self->count++;
    return self->packer ? zip_packer_add(self->packer, entry, content, err)
                        : add_stored(self, entry, content, offset, err);
}

/* ---- Archives -------------------------------------------------------------------------------- */

static void zip_writer_clear(zip_writer *self) {
    buffer_clear(&self->head);
    buffer_clear(&self->directory);
}

static tnio_status write_stored(zip_writer *self, tnio_output *output, zip_members_fn add_members,
                                const void *user, tnio_error **err) {
    tnio_extent_hasher checksum = {sizeof checksum, hash_chunk, seal_member, self};
    TRY(tnio_output_reserve(output, self->position + self->directory.size, err));
    TRY(tnio_extents_new(output, &checksum, &self->records, err));
    self->position = self->count = 0;
    add_members(user, self, err);
    return tnio_extents_end(self->records, err);
}

static tnio_status write_deflated(zip_writer *self, tnio_job *job, tnio_output *output,
                                  zip_members_fn add_members, const void *user, tnio_error **err) {
    buffer_truncate(&self->directory, 0);
    TRY(zip_packer_new(job, output, &self->directory, &self->packer, err));
    self->position = self->count = 0;
    add_members(user, self, err);
    return zip_packer_end(self->packer, err);
}

tnio_status zip_write(tnio_job *job, tnio_output *output, bool deflate, zip_members_fn add_members,
                      const void *user, tnio_error **err) {
    __attribute__((cleanup(zip_writer_clear))) zip_writer zip = {0};
    TRY(add_members(user, &zip, err));
    TRY_MEMORY(!zip.directory.failed, err);
    if (deflate) {
        TRY(write_deflated(&zip, job, output, add_members, user, err));
    } else {
        TRY(write_stored(&zip, output, add_members, user, err));
    }
    zip_append_end(&zip.directory, zip.count, tnio_output_position(output), zip.directory.size);
    TRY_MEMORY(!zip.directory.failed, err);
    return tnio_output_write(output, zip.directory.data, zip.directory.size, err);
}
