/* Reads a tensor file: its header, and then the members that the header promises. */
#include "plugins/formats/npz/tenet/tenet.h"

#include "plugins/formats/npz/npy/arrays.h"

static tnio_status read_header_text(tnio_context *ctx, zip_reader *zip, buffer *out,
                                    tnio_error **err) {
    const zip_member *member = zip_find(zip, TENET_HEADER_MEMBER);
    if (!member) {
        return FAIL(err, TNIO_ERR_CORRUPT, "the member " TENET_HEADER_MEMBER " is missing");
    }
    return array_read_text(ctx, zip, member, ARRAY_UNICODE, out, err);
}

/* A later version may have other keys, but will still name its writer. */
static bool is_tenet_header(const tnio_value *header) {
    return (tnio_value_get(header, "tenet") && tnio_value_get(header, "format")) ||
           (tnio_value_get(header, "legs") && tnio_value_get(header, "num_blocks"));
}

int32_t tenet_probe_file(tnio_context *ctx, tnio_input *input) {
    SCOPED_ZIP(zip);
    SCOPED_BUFFER(text);
    SCOPED(value, header);
    SCOPED(error, fault);
    if (!zip_has_member(input, TENET_HEADER_MEMBER) || zip_open(input, &zip, &fault)) {
        return TNIO_PROBE_NO;
    }
    /* A file that looks like tenet's is accepted even if its header is damaged or too large, so
     * that the open can say what is wrong. */
    tnio_status status = read_header_text(ctx, zip, &text, &fault);
    if (status != TNIO_OK) {
        bool is_text = status == TNIO_ERR_CHECKSUM || status == TNIO_ERR_LIMIT;
        return is_text && zip_find(zip, tenet_block_name(0).text) ? TNIO_PROBE_LIKELY
                                                                  : TNIO_PROBE_NO;
    }
    if (tnio_value_parse(ctx, buffer_text(&text), text.size, TNIO_JSON, &header, &fault)) {
        return strstr(buffer_text(&text), "\"provider\"") ? TNIO_PROBE_LIKELY : TNIO_PROBE_NO;
    }
    return is_tenet_header(header) ? TNIO_PROBE_SURE : TNIO_PROBE_NO;
}

static tnio_status read_header(tenet_reading *self, zip_reader *zip, leg_list *legs,
                               int64_t *num_blocks, tnio_error **err) {
    tnio_context *ctx = tnio_job_context(self->job);
    SCOPED_BUFFER(text);
    SCOPED(value, header);
    TRY(read_header_text(ctx, zip, &text, err));
    TRY_AT(tnio_value_parse(ctx, buffer_text(&text), text.size, TNIO_JSON, &header, err), err,
           TENET_HEADER_MEMBER);
    TRY_AT(tenet_read_header(self, header, legs, num_blocks, err), err, TENET_HEADER_MEMBER);
    return TNIO_OK;
}

/* Stops at the first missing member, so a huge false count in the header costs no time. */
static tnio_status check_members(const zip_reader *zip, int64_t num_blocks, tnio_error **err) {
    for (int64_t i = 0; i < num_blocks; i++) {
        if (!zip_find(zip, tenet_block_name(i).text)) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "the member %s is missing: the header has %" PRId64 " blocks",
                        tenet_block_name(i).text, num_blocks);
        }
    }
    for (int64_t i = 0; zip_count(zip) != num_blocks + 1 && i < zip_count(zip); i++) {
        const char *name = zip_member_at(zip, i)->name;
        if (strcmp(name, TENET_HEADER_MEMBER) != 0 &&
            tenet_number_of(name, tenet_block_name, num_blocks) < 0) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "unexpected member \"%s\": tenet allows only the header and its %" PRId64
                        " blocks",
                        name, num_blocks);
        }
    }
    return TNIO_OK;
}

/* The largest block sets the scalar type and the memory order, so that it needs no reordering. */
static tnio_status find_storage(tnio_context *ctx, zip_reader *zip, const char **scalar,
                                int32_t *order, tnio_error **err) {
    const zip_member *largest = NULL;
    for (int64_t i = 0; i + 1 < zip_count(zip); i++) {
        const zip_member *member = zip_find(zip, tenet_block_name(i).text);
        largest = largest && largest->size >= member->size ? largest : member;
    }
    if (largest) {
        SCOPED_ZIP_CURSOR(cursor, zip);
        npy_info info;
        const tnio_scalar_type *type = NULL;
        TRY(array_read_info(&cursor, largest, &info, err));
        TRY(zip_blame(largest, array_find_type(ctx, &info, &type, err), err));
        *scalar = type->id;
        *order = info.order;
    }
    return TNIO_OK;
}

tnio_status tenet_attach_blocks(tnio_tensor *tensor, zip_reader *zip, tnio_error **err) {
    int64_t count = tnio_tensor_num_blocks(tensor);
    SCOPED_ARRAY(int64_t, order);
    SCOPED_ARRAY(const zip_member *, members);
    TRY(check_members(zip, count, err));
    TRY(tenet_block_order(tensor, &order, err));
    members = (const zip_member **)allocate_array(count, sizeof(const zip_member *));
    TRY_MEMORY(members, err);
    for (int64_t i = 0; i < count; i++) {
        members[order[i]] = zip_find(zip, tenet_block_name(i).text);
    }
    return array_attach(tensor, zip, count, members, ARRAY_BLOCKS, err);
}

tnio_status tenet_read_tensor(tenet_reading *self, zip_reader *zip, tnio_tensor **out,
                              tnio_error **err) {
    SCOPED_LEGS(legs);
    int64_t claimed = 0;
    int64_t num_blocks = 0;
    int64_t num_elements = 0;
    TRY(read_header(self, zip, &legs, &claimed, err));
    TRY(tnio_tensor_measure(self->symmetry, legs.count, legs.items, NULL, &num_blocks,
                            &num_elements, err));
    if (claimed != num_blocks) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "the header says %" PRId64 " blocks, but its legs give %" PRId64, claimed,
                    num_blocks);
    }
    TRY(check_members(zip, num_blocks, err));
    const char *scalar = "f64";
    int32_t order = TNIO_ROW_MAJOR;
    SCOPED(tensor, tensor);
    TRY(find_storage(tnio_job_context(self->job), zip, &scalar, &order, err));
    TRY(tnio_tensor_new(self->symmetry, scalar, order, legs.count, legs.items, NULL, &tensor, err));
    TRY(tenet_attach_blocks(tensor, zip, err));
    *out = TAKE(tensor);
    return TNIO_OK;
}
