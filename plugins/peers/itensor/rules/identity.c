#include "plugins/peers/itensor/rules/identity.h"

#include "support/hash.h"

tnio_value *itensor_stored_identity(const tnio_leg *leg) {
    return tnio_value_get(tnio_leg_attributes(leg), "itensor");
}

uint64_t itensor_space_fingerprint(const tnio_leg *leg) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(leg));
    uint64_t hash = 0;
    for (int64_t sector = 0; sector < tnio_leg_num_sectors(leg); sector++) {
        for (int64_t i = 0; i <= width; i++) {
            uint8_t bytes[sizeof(uint64_t)];
            int64_t value =
                i < width ? tnio_leg_labels(leg)[sector * width + i] : tnio_leg_dims(leg)[sector];
            store_le(bytes, (uint64_t)value, sizeof bytes);
            hash = hash_bytes(bytes, sizeof bytes, hash);
        }
    }
    return hash;
}

tnio_status itensor_record_space(tnio_leg *leg, tnio_error **err) {
    return put_uint(itensor_stored_identity(leg), "space", itensor_space_fingerprint(leg), err);
}

/* Each tag ends with a comma or the text's end. */
static int compare_tags(const void *a, const void *b) {
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    while (*left == *right && *left && *left != ',') {
        left++, right++;
    }
    return (*left == ',' ? 0 : *left) - (*right == ',' ? 0 : *right);
}

tnio_status itensor_sort_tags(const char *text, buffer *out, tnio_error **err) {
    SCOPED_BUFFER(starts);
    for (text += strspn(text, ","); *text; text += strspn(text, ",")) {
        buffer_append(&starts, (const void *)&text, sizeof text);
        text += strcspn(text, ",");
    }
    const char **tags = (const char **)starts.data;
    int64_t count = BUFFER_COUNT(&starts, const char *);
    if (count > 1) {
        qsort(starts.data, (size_t)count, sizeof *tags, compare_tags);
    }
    for (int64_t i = 0; i < count; i++) {
        buffer_append(out, tags[i], (int64_t)strcspn(tags[i], ","));
        buffer_append_text(out, ",");
    }
    return starts.failed || out->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

bool itensor_has_tag(const tnio_leg *leg, const char *wanted) {
    const char *tag = text_member(itensor_stored_identity(leg), "tags");
    while (*tag && compare_tags((const void *)&tag, (const void *)&wanted) != 0) {
        tag += strcspn(tag, ",");
        tag += strspn(tag, ",");
    }
    return *tag;
}

tnio_status itensor_ends_add(buffer *ends, itensor_end end, const char *tags, tnio_error **err) {
    itensor_end *added = buffer_extend(ends, sizeof end);
    TRY_MEMORY(added, err);
    *added = end;
    return itensor_sort_tags(tags, &added->sorted_tags, err);
}

static int compare_ends(const void *a, const void *b) {
    const itensor_end *left = a;
    const itensor_end *right = b;
    if (left->id != right->id) {
        return left->id < right->id ? -1 : 1;
    }
    if (left->plev != right->plev) {
        return left->plev < right->plev ? -1 : 1;
    }
    return strcmp(buffer_text(&left->sorted_tags), buffer_text(&right->sorted_tags));
}

void itensor_ends_sort(buffer *ends) {
    if (ends->size > 0) {
        qsort(ends->data, (size_t)BUFFER_COUNT(ends, itensor_end), sizeof(itensor_end),
              compare_ends);
    }
}

int64_t itensor_ends_next(const buffer *ends, int64_t first) {
    const itensor_end *all = ends->data;
    int64_t next = first + 1;
    while (next < BUFFER_COUNT(ends, itensor_end) && compare_ends(&all[first], &all[next]) == 0) {
        next++;
    }
    return next;
}

void itensor_ends_clear(buffer *ends) {
    for (int64_t i = 0; i < BUFFER_COUNT(ends, itensor_end); i++) {
        buffer_clear(&((itensor_end *)ends->data)[i].sorted_tags);
    }
    buffer_clear(ends);
}
