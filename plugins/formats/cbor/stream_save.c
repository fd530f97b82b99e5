/* Writes a `cbor` file in one pass, hashing each batch of numbers while it is in the cache. */
#include "codec.h"
#include "layout.h"
#include "stream.h"
#include "support/bytes.h"
#include "support/checked.h"
#include "support/hash.h"
#include "support/manifest.h"
#include "support/scoped.h"
#include "support/text.h"

typedef struct writer {
    tnio_output *output;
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

static tnio_status append_manifest(const tnio_job *job, const tnio_document *document,
                                   int64_t chunk_size, buffer *out, tnio_error **err) {
    SCOPED(value, manifest);
    TRY(tnio_document_describe(document, &manifest, err));
    TRY(tnio_value_set_int(tnio_value_put(manifest, LAYOUT_CHUNK_KEY, err), chunk_size, err));
    TRY(check_manifest_nesting(tnio_job_context(job), manifest, err));
    return codec_encode(manifest, out, err);
}

static tnio_status build_header(const tnio_job *job, const tnio_document *document, layout *plan,
                                buffer *header, tnio_error **err) {
    buffer_append(header, LAYOUT_MAGIC, MAGIC_SIZE);
    append_word(header, 0);
    TRY(append_manifest(job, document, plan->chunk_size, header, err));
    uint64_t manifest_size = (uint64_t)(header->size - MANIFEST_OFFSET);
    TRY(stream_check_manifest_size(job, manifest_size, err));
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

static tnio_status write_batch(void *user, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    writer *self = user;
    for (int64_t i = 0; i < count; i++) {
        hash_part(self, parts[i], sizes[i]);
    }
    return self->checksums.failed ? FAIL_MEMORY(err)
                                  : tnio_output_write_parts(self->output, count, parts, sizes, err);
}

static tnio_status write_tensor(writer *self, const tnio_tensor *tensor, const extent *place,
                                tnio_error **err) {
    static const char zeros[DATA_ALIGNMENT];
    self->tensor = place;
    buffer_truncate(&self->checksums, 0);
    TRY(tnio_output_write(self->output, zeros, place->data - place->padding, err));
    TRY(tnio_tensor_stream(tensor, write_batch, self, err));
    return tnio_output_write(self->output, buffer_text(&self->checksums), self->checksums.size,
                             err);
}

tnio_status stream_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    SCOPED_LAYOUT(plan);
    SCOPED_BUFFER(header);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    parse_integer(tnio_job_option(job, LAYOUT_CHUNK_KEY), &plan.chunk_size);
    TRY(build_header(job, document, &plan, &header, err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        TRY(layout_add(&plan, tnio_tensor_size(tensors[i]), err));
    }

    __attribute__((cleanup(writer_clear)))
    writer self = {.output = output, .plan = &plan, .hash = XXH3_createState()};
    if (!self.hash) {
        return FAIL_MEMORY(err);
    }
    TRY(tnio_output_reserve(output, plan.end, err));
    TRY(tnio_output_write(output, header.data, header.size, err));
    for (int64_t i = 0; i < count; i++) {
        TRY(write_tensor(&self, tensors[i], layout_extent(&plan, i), err));
    }
    return TNIO_OK;
}
