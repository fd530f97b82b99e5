/* Writes a `cbor` file in one pass, hashing each batch of numbers while it is in the cache. */
#include "plugins/formats/cbor/codec.h"
#include "plugins/formats/cbor/native/layout.h"
#include "plugins/formats/cbor/native/native.h"
#include "support/hash.h"
#include "support/manifest.h"

typedef struct writer {
    const tnio_share *share;
    int64_t position;
    const layout *plan;
    XXH3_state_t *hash;
    const extent *tensor;
    buffer checksums; /* of the tensor's finished chunks */
    int64_t wanted;   /* the bytes that the unfinished chunk lacks; 0 between chunks */
} writer;

static void writer_clear(writer *self) {
    XXH3_freeState(self->hash);
    buffer_clear(&self->checksums);
}

static void append_word(buffer *out, uint64_t value) {
    unsigned char bytes[sizeof value];
    store_le(bytes, value, sizeof bytes);
    buffer_append(out, bytes, sizeof bytes);
}

static tnio_status build_header(const tnio_job *job, const tnio_document *document, layout *plan,
                                buffer *header, tnio_error **err) {
    const tnio_context *ctx = tnio_job_context(job);
    SCOPED(value, manifest);
    TRY(tnio_document_describe(document, &manifest, err));
    TRY(put_int(manifest, LAYOUT_CHUNK_KEY, plan->chunk_size, err));
    TRY(check_manifest_nesting(ctx, manifest, err));
    buffer_append(header, LAYOUT_MAGIC, MAGIC_SIZE);
    append_word(header, 0);
    TRY(codec_encode(manifest, header, err));
    uint64_t manifest_size = (uint64_t)(header->size - MANIFEST_OFFSET);
    TRY(check_manifest_size(ctx, manifest_size, MAX_MANIFEST_SIZE, err));
    store_le((char *)header->data + MAGIC_SIZE, manifest_size, sizeof manifest_size);
    plan->header_checksum = XXH3_64bits(header->data, (size_t)header->size);
    append_word(header, plan->header_checksum);
    plan->end = header->size;
    return header->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

static void hash_part(writer *self, const char *bytes, int64_t size) {
    while (size > 0) {
        if (self->wanted == 0) {
            int64_t chunk = self->checksums.size / CHECKSUM_SIZE;
            XXH3_64bits_reset_withSeed(self->hash,
                                       layout_chunk_seed(self->plan, self->tensor, chunk));
            self->wanted = layout_chunk_length(self->plan, self->tensor, chunk);
        }
        int64_t taken = min_i64(size, self->wanted);
        XXH3_64bits_update(self->hash, bytes, (size_t)taken);
        bytes += taken;
        size -= taken;
        self->wanted -= taken;
        if (self->wanted == 0) {
            append_word(&self->checksums, XXH3_64bits_digest(self->hash));
        }
    }
}

static tnio_status write_parts(writer *self, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    int64_t start = self->position;
    for (int64_t i = 0; i < count; i++) {
        self->position += sizes[i];
    }
    return self->share->write(self->share->user, start, count, parts, sizes, err);
}

static tnio_status write_bytes(writer *self, const void *data, int64_t size, tnio_error **err) {
    return write_parts(self, 1, &data, &size, err);
}

static tnio_status write_batch(void *user, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    writer *self = user;
    for (int64_t i = 0; i < count; i++) {
        hash_part(self, parts[i], sizes[i]);
    }
    return self->checksums.failed ? FAIL_MEMORY(err) : write_parts(self, count, parts, sizes, err);
}

static tnio_status write_tensor(writer *self, const tnio_tensor *tensor, const extent *place,
                                tnio_error **err) {
    static const char zeros[DATA_ALIGNMENT];
    REQUIRE(tnio_tensor_size(tensor) == place->size, err,
            "a tensor of the share is not the document's size");
    self->tensor = place;
    self->position = place->padding;
    buffer_truncate(&self->checksums, 0);
    TRY(write_bytes(self, zeros, place->data - place->padding, err));
    TRY(tnio_tensor_stream(tensor, write_batch, self, err));
    return write_bytes(self, buffer_text(&self->checksums), self->checksums.size, err);
}

static tnio_status plan_file(const tnio_job *job, const tnio_document *document, layout *plan,
                             buffer *header, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    parse_integer(tnio_job_option(job, LAYOUT_CHUNK_KEY), &plan->chunk_size);
    TRY(build_header(job, document, plan, header, err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        TRY(layout_add(plan, tnio_tensor_size(tensors[i]), err));
    }
    return TNIO_OK;
}

static tnio_status write_share(const layout *plan, const buffer *header, const tnio_share *share,
                               tnio_error **err) {
    __attribute__((cleanup(writer_clear)))
    writer self = {.share = share, .plan = plan, .hash = XXH3_createState()};
    TRY_MEMORY(self.hash, err);
    if (share->has_frame) {
        TRY(write_bytes(&self, header->data, header->size, err));
    }
    for (int64_t i = 0; share->tensors && i < BUFFER_COUNT(&plan->extents, extent); i++) {
        const tnio_tensor *tensor = share->tensors[i];
        if (tensor) {
            TRY(write_tensor(&self, tensor, layout_extent(plan, i), err));
        }
    }
    return TNIO_OK;
}

tnio_status stream_save_share(tnio_job *job, const tnio_document *document, const tnio_share *share,
                              int64_t *size, tnio_error **err) {
    SCOPED_LAYOUT(plan);
    SCOPED_BUFFER(header);
    TRY(plan_file(job, document, &plan, &header, err));
    *size = plan.end;
    return write_share(&plan, &header, share, err);
}

static tnio_status append_to_output(void *output, int64_t offset, int64_t count,
                                    const void *const *parts, const int64_t *sizes,
                                    tnio_error **err) {
    (void)offset;
    return tnio_output_write_parts(output, count, parts, sizes, err);
}

tnio_status stream_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    SCOPED_LAYOUT(plan);
    SCOPED_BUFFER(header);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    TRY(plan_file(job, document, &plan, &header, err));
    TRY(tnio_document_list_tensors(document, &tensors, &(int64_t){0}, err));
    TRY(tnio_output_reserve(output, plan.end, err));
    tnio_share everything = {.struct_size = sizeof everything,
                             .has_frame = true,
                             .tensors = (const tnio_tensor *const *)tensors,
                             .write = append_to_output,
                             .user = output};
    return write_share(&plan, &header, &everything, err);
}
