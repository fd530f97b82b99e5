/* Writes a `cbor` file: the header, and a record for each tensor. */
#include "plugins/formats/cbor/codec.h"
#include "plugins/formats/cbor/native/layout.h"
#include "plugins/formats/cbor/native/native.h"
#include "support/hash.h"
#include "support/manifest.h"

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
    plan->header_checksum = hash_bytes(header->data, header->size, 0);
    append_word(header, plan->header_checksum);
    plan->end = header->size;
    return header->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

static tnio_status hash_chunk(const tnio_extent *record, int64_t chunk, int64_t count,
                              const void *const *parts, const int64_t *sizes, uint64_t *out,
                              tnio_error **err) {
    uint64_t seed = layout_seed(record->tag, record->position + chunk * record->chunk_size);
    (void)err;
    *out = hash_parts(count, parts, sizes, seed);
    return TNIO_OK;
}

static const tnio_extent_hasher checksum = {.struct_size = sizeof checksum, .hash = hash_chunk};

static tnio_status add_tensor(tnio_extents *records, const layout *plan, const tnio_tensor *tensor,
                              const extent *place, tnio_error **err) {
    static const char zeros[DATA_ALIGNMENT];
    REQUIRE(tnio_tensor_size(tensor) == place->size, err,
            "a tensor of the share is not the document's size");
    tnio_extent record = {.struct_size = sizeof record,
                          .tensor = tensor,
                          .size = place->size,
                          .position = place->data,
                          .head = zeros,
                          .head_size = place->data - place->padding,
                          .chunk_size = plan->chunk_size,
                          .checksums_position = place->checksums,
                          .tag = plan->header_checksum};
    return tnio_extents_add(records, &record, err);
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

/* Ends the records. `header` and `tensors` may be NULL, as may each tensor. */
static tnio_status write_file(tnio_extents *records, const layout *plan, const buffer *header,
                              const tnio_tensor *const *tensors, tnio_error **err) {
    if (header) {
        tnio_extent record = {.struct_size = sizeof record,
                              .position = header->size,
                              .head = header->data,
                              .head_size = header->size};
        tnio_extents_add(records, &record, err);
    }
    for (int64_t i = 0; tensors && !*err && i < BUFFER_COUNT(&plan->extents, extent); i++) {
        if (tensors[i]) {
            add_tensor(records, plan, tensors[i], layout_extent(plan, i), err);
        }
    }
    return tnio_extents_end(records, err);
}

tnio_status stream_save_share(tnio_job *job, const tnio_document *document, const tnio_share *share,
                              int64_t *size, tnio_error **err) {
    SCOPED_LAYOUT(plan);
    SCOPED_BUFFER(header);
    TRY(plan_file(job, document, &plan, &header, err));
    *size = plan.end;
    tnio_extents *records = NULL;
    TRY(tnio_extents_new_shared(share, &checksum, &records, err));
    return write_file(records, &plan, share->has_frame ? &header : NULL, share->tensors, err);
}

tnio_status stream_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    SCOPED_LAYOUT(plan);
    SCOPED_BUFFER(header);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    TRY(plan_file(job, document, &plan, &header, err));
    TRY(tnio_document_list_tensors(document, &tensors, &(int64_t){0}, err));
    TRY(tnio_output_reserve(output, plan.end, err));
    tnio_extents *records = NULL;
    TRY(tnio_extents_new(output, &checksum, &records, err));
    return write_file(records, &plan, &header, (const tnio_tensor *const *)tensors, err);
}
