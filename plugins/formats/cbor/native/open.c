/* Reads the header of a `cbor` file, and bounds what it claims by the bytes that really follow. */
#include "plugins/formats/cbor/codec.h"
#include "plugins/formats/cbor/native/chunks.h"
#include "plugins/formats/cbor/native/native.h"
#include "support/hash.h"
#include "support/manifest.h"

typedef struct admission {
    tnio_input *input;
    layout *plan;
    int64_t required; /* of a pipe, so far */
} admission;

static tnio_status check_magic(const char *start, tnio_error **err) {
    static const char *const converted[] = {"\x89TNIO\n\n", "\x89TNIO\r\n\r", "\x89TNIO\r\r"};
    for (int64_t i = 0; i < COUNT_OF(converted); i++) {
        if (memcmp(start, converted[i], strlen(converted[i])) == 0) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "its line endings (CRLF) were converted as if it were text; copy it again "
                        "in binary mode");
        }
    }
    return memcmp(start, LAYOUT_MAGIC, MAGIC_SIZE) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "it does not start with the magic of the cbor format");
}

static tnio_status read_manifest(const tnio_job *job, tnio_input *input, layout *plan,
                                 tnio_value **manifest, tnio_error **err) {
    char start[MANIFEST_OFFSET];
    /* A read that no tnio_input_require covers would copy a pipe to a temporary file. */
    TRY_AT(tnio_input_require(input, sizeof start, err), err, "header");
    TRY(tnio_input_read(input, 0, start, sizeof start, err));
    TRY(check_magic(start, err));
    uint64_t claimed = load_le(start + MAGIC_SIZE, sizeof claimed);
    TRY(check_manifest_size(tnio_job_context(job), claimed, MAX_MANIFEST_SIZE, err));
    int64_t size = (int64_t)claimed;
    int64_t hashed = MANIFEST_OFFSET + size;
    plan->end = hashed + CHECKSUM_SIZE;
    TRY_AT(tnio_input_require(input, plan->end, err), err, "manifest");

    SCOPED_ARRAY(char, header);
    header = allocate_array(plan->end, 1);
    TRY_MEMORY(header, err);
    memcpy(header, start, sizeof start);
    char *encoded = header + MANIFEST_OFFSET;
    TRY(tnio_input_read(input, MANIFEST_OFFSET, encoded, size + CHECKSUM_SIZE, err));
    plan->header_checksum = hash_bytes(header, hashed, 0);
    if (plan->header_checksum != load_le(header + hashed, CHECKSUM_SIZE)) {
        return FAIL(err, TNIO_ERR_CHECKSUM, "the header does not match its checksum");
    }
    TRY_AT(codec_decode(tnio_job_context(job), encoded, size, 0, manifest, err), err, "manifest");
    return TNIO_OK;
}

/* Call it after the version was checked, since a newer version may not have this key. */
static tnio_status check_chunk_size(const layout *plan, tnio_error **err) {
    if (plan->chunk_size < MIN_CHUNK_SIZE || plan->chunk_size > MAX_CHUNK_SIZE) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "the manifest's " LAYOUT_CHUNK_KEY " must be an integer from %d to %d",
                    MIN_CHUNK_SIZE, MAX_CHUNK_SIZE);
    }
    return TNIO_OK;
}

static tnio_status admit_tensor(void *user, int64_t size, int64_t num_blocks, tnio_error **err) {
    admission *self = user;
    TRY(check_chunk_size(self->plan, err));
    TRY(layout_add(self->plan, size, err));
    self->required += pipe_bytes_required(size, num_blocks);
    int64_t required = tnio_input_size(self->input) < 0 ? self->required : self->plan->end;
    TRY_AT(tnio_input_require(self->input, required, err), err,
           "its numbers (blocks: %" PRId64 ", bytes: %" PRId64 ")", num_blocks, size);
    return TNIO_OK;
}

tnio_status stream_open(tnio_job *job, tnio_input *input, tnio_document *document,
                        tnio_error **err) {
    SCOPED_LAYOUT(plan);
    SCOPED(value, manifest);
    TRY(read_manifest(job, input, &plan, &manifest, err));
    plan.chunk_size = int_member(manifest, LAYOUT_CHUNK_KEY);
    admission claims = {.input = input, .plan = &plan, .required = plan.end};
    TRY(tnio_document_restore(document, manifest, admit_tensor, &claims, err));
    TRY(check_chunk_size(&plan, err));
    TRY(tnio_input_expect_size(input, plan.end, err));
    return chunks_attach(document, input, &plan, err);
}
