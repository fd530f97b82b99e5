#include "modules/plot/objects.h"

enum { PAIRS_AT_ONCE = 512 };

typedef struct pair_reader {
    const tnio_scalar_type *type;
    tnio_job *job;
    pairs_fn take;
    void *user;
    void *values; /* aligned, and in host byte order */
} pair_reader;

static tnio_status consume(void *user, int64_t count, const void *const *parts,
                           const int64_t *sizes, tnio_error **err) {
    const pair_reader *self = user;
    int64_t size = self->type->size;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t done = 0; done < sizes[i]; done += PAIRS_AT_ONCE * size) {
            double pairs[2 * PAIRS_AT_ONCE];
            int64_t bytes = min_i64(sizes[i] - done, PAIRS_AT_ONCE * size);
            memcpy(self->values, (const char *)parts[i] + done, (size_t)bytes);
            if (!HOST_IS_LITTLE_ENDIAN) {
                swap_bytes(self->values, bytes, self->type->swap_unit);
            }
            self->type->to_pairs(self->values, bytes / size, pairs);
            self->take(self->user, pairs, bytes / size);
        }
        TRY(tnio_job_advance(self->job, sizes[i], err));
    }
    return TNIO_OK;
}

tnio_status read_pairs(const tnio_tensor *tensor, tnio_job *job, pairs_fn take, void *user,
                       tnio_error **err) {
    TRY(tnio_tensor_check_plugins(tensor, err));
    SCOPED_ARRAY(void, values);
    values = allocate_array(PAIRS_AT_ONCE, tnio_tensor_scalar_size(tensor));
    pair_reader reader = {tnio_tensor_scalar_type(tensor), job, take, user, values};
    return values ? tnio_tensor_stream(tensor, consume, &reader, err) : FAIL_MEMORY(err);
}

svg_phrase sector_phrase(const tnio_symmetry *symmetry, const int64_t *label, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    tnio_sector_print(symmetry, label, &text, err);
    return svg_format("%s", text ? text : "");
}

svg_phrase charge_names(const tnio_symmetry *symmetry) {
    int64_t kinds = tnio_symmetry_num_kinds(symmetry);
    svg_phrase names = {""};
    for (int64_t i = 0; i < kinds; i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        const char *name = tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME);
        names = svg_format("%s%s%s", names.text, i ? ", " : "",
                           name && *name ? name : tnio_symmetry_name(kind));
    }
    return kinds > 1 ? svg_format("(%s)", names.text) : names;
}

svg_phrase symmetry_phrase(const tnio_symmetry *symmetry) {
    return tnio_symmetry_num_kinds(symmetry) > 0
               ? svg_format("symmetry %s", tnio_symmetry_name(symmetry))
               : svg_format("no symmetry");
}

svg_phrase count_phrase(int64_t count, const char *noun) {
    return svg_format("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

tnio_status finish_picture(buffer *svg, char **out, tnio_error **err) {
    TRY(tnio_error_status(*err));
    *out = svg_end(svg);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_status empty_picture(const char *title, const char *summary, const char *remark, char **out,
                          tnio_error **err) {
    SCOPED_BUFFER(svg);
    svg_box box = {SVG_MARGIN, SVG_HEADING_HEIGHT, WIDTH - 2 * SVG_MARGIN, 3 * SVG_LINE_HEIGHT};
    svg_begin(&svg, WIDTH, box.y + box.height, title, summary, summary);
    svg_paragraph(&svg, box, remark);
    return finish_picture(&svg, out, err);
}
