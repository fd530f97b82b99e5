/* From the JSON of a tenet header to a symmetry and legs. */
#include "plugins/formats/npz/tenet/tenet.h"

void tenet_reading_clear(tenet_reading *self) {
    tnio_symmetry_free(self->symmetry);
    tnio_value_free(self->gauges);
    tnio_value_free(self->noted);
}

/* Gives the note in `text`, unless another leg or site has caused it already. */
static tnio_status note_once(tenet_reading *self, const buffer *text, tnio_error **err) {
    TRY_MEMORY(!text->failed, err);
    if (tnio_value_get(self->noted, text->data)) {
        return TNIO_OK;
    }
    if (!self->noted) {
        TRY(tnio_value_new(&self->noted, err));
    }
    TRY(put_bool(self->noted, text->data, true, err));
    return tnio_job_note(self->job, text->data, err);
}

tnio_status tenet_note_other_keys(tenet_reading *self, const tnio_value *map, const char *place,
                                  const char *const *known, tnio_error **err) {
    TRY(tnio_error_status(*err));
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        if (find_name(known, tnio_value_key(map, i)) < 0) {
            SCOPED_BUFFER(text);
            buffer_printf(&text, "the key \"%s\" of %s is ignored", tnio_value_key(map, i), place);
            TRY(note_once(self, &text, err));
        }
    }
    return TNIO_OK;
}

tnio_status tenet_check_version(const tnio_value *root, tnio_error **err) {
    int64_t version = tnio_value_int(required_field(root, "format", TNIO_INT, err));
    if (version > TENET_VERSION) {
        return FAIL(err, TNIO_ERR_VERSION,
                    "tenet's format %" PRId64 " is newer than %d, which this tnio reads", version,
                    TENET_VERSION);
    }
    return tnio_error_status(*err);
}

static bool is_list_of(const tnio_value *list, int64_t count) {
    return tnio_value_type(list) == TNIO_LIST && tnio_value_count(list) == count;
}

/* ---- Providers ------------------------------------------------------------------------------- */

static const char *gauge_in(const tnio_value *gauges, const tenet_provider *provider) {
    const char *gauge = text_member(gauges, provider->kind);
    return gauge ? gauge : "";
}

static tnio_status read_kind(const tenet_reading *self, const tenet_provider *provider,
                             const tnio_value *map, tnio_symmetry **out, tnio_error **err) {
    for (int64_t i = 0; i < tnio_value_count(map); i++) {
        const char *key = tnio_value_key(map, i);
        if (find_name(NAMES("kind", "name", provider->has_n ? "n" : NULL), key) < 0) {
            return FAIL(err, TNIO_ERR_CORRUPT, "the provider %s has the unknown key \"%s\"",
                        provider->kind, key);
        }
    }
    const tnio_value *n = provider->has_n ? required_field(map, "n", TNIO_INT, err) : NULL;
    const char *name = optional_text(map, "name", err);
    int64_t parameter = n ? tnio_value_int(n) : provider->modulus;
    SCOPED(symmetry, kind);
    TRY(tnio_symmetry_new(tnio_job_context(self->job), provider->id, n || provider->modulus,
                          &parameter, &kind, err));
    if (name && strcmp(name, provider->kind) != 0) {
        TRY(tnio_symmetry_set_property(kind, TNIO_PROPERTY_DISPLAY_NAME, name, err));
    }
    if (provider->has_gauge) {
        TRY(tnio_symmetry_set_property(kind, TNIO_PROPERTY_GAUGE, gauge_in(self->gauges, provider),
                                       err));
    }
    *out = TAKE(kind);
    return TNIO_OK;
}

static tnio_status read_provider(tenet_reading *self, const tnio_value *map, tnio_symmetry **out,
                                 tnio_error **err);

static tnio_status read_product(tenet_reading *self, const tnio_value *map, tnio_symmetry **out,
                                tnio_error **err) {
    const tnio_value *list = required_field(map, "factors", TNIO_LIST, err);
    TRY(tenet_note_other_keys(self, map, "a product", NAMES("kind", "factors"), err));
    int64_t count = tnio_value_count(list);
    if (count < 2) {
        return FAIL(err, TNIO_ERR_CORRUPT, "a product needs two or more factors");
    }
    SCOPED_SYMMETRIES(factors);
    TRY_MEMORY(symmetry_list_allocate(&factors, count), err);
    for (int64_t i = 0; i < count; i++) {
        TRY(read_provider(self, tnio_value_at(list, i), &factors.items[i], err));
    }
    return tnio_symmetry_new_product(count, factors.items, out, err);
}

static tnio_status read_provider(tenet_reading *self, const tnio_value *map, tnio_symmetry **out,
                                 tnio_error **err) {
    const char *kind = required_text(map, "kind", err);
    TRY_AT(tnio_error_status(*err), err, "provider");
    if (strcmp(kind, TENET_PRODUCT) == 0) {
        return read_product(self, map, out, err);
    }
    for (const tenet_provider *provider = tenet_providers; provider->kind; provider++) {
        if (strcmp(provider->kind, kind) == 0) {
            return read_kind(self, provider, map, out, err);
        }
    }
    return FAIL(err, TNIO_ERR_UNSUPPORTED,
                "unknown provider \"%s\"; tenet has Trivial, U1, Z2, fZ2, SU2, SUN and Product",
                kind);
}

static tnio_status share_provider(tenet_reading *self, const tnio_value *map, tnio_error **err) {
    SCOPED(symmetry, found);
    TRY(read_provider(self, map, &found, err));
    if (!self->symmetry) {
        self->symmetry = TAKE(found);
    } else if (!tnio_symmetry_equal(found, self->symmetry)) {
        const char *name = tnio_symmetry_name(found);
        const char *first = tnio_symmetry_name(self->symmetry);
        return FAIL(err, TNIO_ERR_CORRUPT, "its provider is %s, but the first leg's is %s%s", name,
                    first, strcmp(name, first) == 0 ? " under another name" : "");
    }
    return TNIO_OK;
}

/* ---- Gauges ---------------------------------------------------------------------------------- */

static bool uses_provider(const tnio_symmetry *symmetry, const tenet_provider *provider) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        if (tenet_provider_of(tnio_symmetry_kind(symmetry, i)) == provider) {
            return true;
        }
    }
    return false;
}

/* A chain has one gauge, so its sites may differ only in how they spell it. */
static tnio_status check_same_gauge(tenet_reading *self, const tenet_provider *provider,
                                    const char *gauge, tnio_error **err) {
    const char *first = gauge_in(self->gauges, provider);
    if (strcmp(gauge, first) == 0) {
        return TNIO_OK;
    }
    const char *const *known = NULL;
    TRY(tenet_known_gauges(tnio_job_context(self->job), provider, &known, err));
    if (!tenet_is_gauge(known, gauge) || !tenet_is_gauge(known, first)) {
        return FAIL(err, TNIO_ERR_GAUGE, "its %s gauge is \"%s\", but the first site's is \"%s\"",
                    provider->kind, gauge, first);
    }
    SCOPED_BUFFER(text);
    buffer_printf(&text, "the sites spell the %s gauge in several ways; the first is kept",
                  provider->kind);
    return note_once(self, &text, err);
}

static tnio_status check_gauges(tenet_reading *self, const tnio_value *gauges, tnio_error **err) {
    const char *used[8] = {0};
    int64_t num_used = 0;
    for (const tenet_provider *provider = tenet_providers; provider->kind; provider++) {
        if (provider->has_gauge && uses_provider(self->symmetry, provider)) {
            optional_text(gauges, provider->kind, err);
            TRY_AT(tnio_error_status(*err), err, "gauges");
            TRY(check_same_gauge(self, provider, gauge_in(gauges, provider), err));
            used[num_used++] = provider->kind;
        }
    }
    return tenet_note_other_keys(self, gauges, "the gauges", used, err);
}

/* ---- Legs ------------------------------------------------------------------------------------ */

/* Stores a sector's integers at `*label`, which moves past them. */
static bool read_label(const tnio_symmetry *symmetry, const tnio_value *list, int64_t **label) {
    int64_t num_factors = tnio_symmetry_num_factors(symmetry);
    if (num_factors) {
        bool valid = is_list_of(list, num_factors);
        for (int64_t i = 0; valid && i < num_factors; i++) {
            valid = read_label(tnio_symmetry_factor(symmetry, i), tnio_value_at(list, i), label);
        }
        return valid;
    }
    if (tenet_provider_of(symmetry)->has_n) {
        list = is_list_of(list, 1) ? tnio_value_at(list, 0) : NULL;
    }
    bool valid = is_list_of(list, tnio_symmetry_width(symmetry));
    for (int64_t i = 0; valid && i < tnio_value_count(list); i++) {
        valid = tnio_value_type(tnio_value_at(list, i)) == TNIO_INT;
        *(*label)++ = tnio_value_int(tnio_value_at(list, i));
    }
    return valid;
}

/* A row is a label's width, a degeneracy and the label. Each row repeats the width because qsort
 * passes nothing else to the comparison. */
enum { ROW_WIDTH, ROW_DEGENERACY, ROW_LABEL };

static int compare_rows(const void *first, const void *second) {
    const int64_t *a = first;
    const int64_t *b = second;
    return compare_integers(a + ROW_LABEL, b + ROW_LABEL, a[ROW_WIDTH]);
}

static tnio_status read_row(const tnio_symmetry *symmetry, const tnio_value *pair, buffer *rows,
                            tnio_error **err) {
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t *row = buffer_extend(rows, (ROW_LABEL + width) * (int64_t)sizeof *row);
    TRY_MEMORY(row, err);
    if (!is_list_of(pair, 2) || tnio_value_type(tnio_value_at(pair, 1)) != TNIO_INT) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it is not a pair of a label and a degeneracy");
    }
    row[ROW_WIDTH] = width;
    row[ROW_DEGENERACY] = tnio_value_int(tnio_value_at(pair, 1));
    if (!read_label(symmetry, tnio_value_at(pair, 0), &(int64_t *){row + ROW_LABEL})) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its label is not one of %s in 64-bit integers",
                    tnio_symmetry_name(symmetry));
    }
    return row[ROW_DEGENERACY] >= 1
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "its degeneracy is %" PRId64 ", which is below 1",
                      row[ROW_DEGENERACY]);
}

static tnio_status read_sectors(tnio_symmetry *symmetry, const tnio_value *list, int32_t direction,
                                tnio_leg **out, tnio_error **err) {
    int64_t count = tnio_value_count(list);
    int64_t width = tnio_symmetry_width(symmetry);
    int64_t stride = ROW_LABEL + width;
    SCOPED_BUFFER(rows);
    SCOPED_BUFFER(labels);
    SCOPED_BUFFER(dims);
    for (int64_t i = 0; i < count; i++) {
        TRY_AT(read_row(symmetry, tnio_value_at(list, i), &rows, err), err, "sector %" PRId64, i);
    }
    if (count > 1) {
        qsort(rows.data, (size_t)count, (size_t)stride * sizeof(int64_t), compare_rows);
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t *row = (const int64_t *)rows.data + i * stride;
        if (i > 0 && compare_rows(row - stride, row) == 0) {
            SCOPED_ARRAY(char, text);
            TRY(tnio_sector_print(symmetry, row + ROW_LABEL, &text, err));
            return FAIL(err, TNIO_ERR_CORRUPT, "the sector %s is repeated", text);
        }
        buffer_append(&labels, row + ROW_LABEL, width * (int64_t)sizeof *row);
        buffer_append(&dims, row + ROW_DEGENERACY, sizeof *row);
    }
    TRY_MEMORY(!labels.failed && !dims.failed, err);
    return tnio_leg_new(symmetry, direction, count, labels.data, dims.data, out, err);
}

/* Python treats True and 1 alike, and tenet saves whichever its caller gave. */
static bool is_integer_or_bool(const tnio_value *value) {
    return tnio_value_type(value) == TNIO_INT || tnio_value_type(value) == TNIO_BOOL;
}

static tnio_status read_direction(const tnio_value *map, int32_t *out, tnio_error **err) {
    const char *side = text_member(map, "side");
    if (find_name(NAMES("out", "in"), side) < 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"side\" must be \"out\" or \"in\"");
    }
    if (!is_integer_or_bool(tnio_value_get(map, "dual"))) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"dual\" must be true or false");
    }
    *out = (strcmp(side, "in") ? TNIO_OUT : TNIO_IN) | (int_member(map, "dual") ? TNIO_DUAL : 0);
    return TNIO_OK;
}

static tnio_status read_name(const tnio_value *name, tnio_leg *leg, tnio_error **err) {
    if (is_integer_or_bool(name)) {
        return tnio_value_set_int(tnio_leg_name(leg), tnio_value_int(name), err);
    }
    int32_t type = tnio_value_type(name);
    return name && (type == TNIO_NULL || type == TNIO_TEXT || type == TNIO_UINT)
               ? tnio_value_set_copy(tnio_leg_name(leg), name, err)
               : FAIL(err, TNIO_ERR_CORRUPT, "\"name\" must be null, text or an integer");
}

static tnio_status read_leg(tenet_reading *self, const tnio_value *map, tnio_leg **out,
                            tnio_error **err) {
    const tnio_value *space = required_field(map, "space", TNIO_MAP, err);
    const tnio_value *provider = required_field(space, "provider", TNIO_MAP, err);
    const tnio_value *sectors = required_field(space, "sectors", TNIO_LIST, err);
    TRY(tnio_error_status(*err));
    int32_t direction = 0;
    TRY(read_direction(map, &direction, err));
    TRY(share_provider(self, provider, err));
    TRY(read_sectors(self->symmetry, sectors, direction, out, err));
    TRY(read_name(tnio_value_get(map, "name"), *out, err));
    TRY(tenet_note_other_keys(self, map, "a leg", NAMES("side", "dual", "name", "space"), err));
    return tenet_note_other_keys(self, space, "a space", NAMES("provider", "sectors"), err);
}

tnio_status tenet_read_header(tenet_reading *self, const tnio_value *header, leg_list *legs,
                              int64_t *num_blocks, tnio_error **err) {
    TRY(tenet_check_version(header, err));
    const tnio_value *list = required_field(header, "legs", TNIO_LIST, err);
    const tnio_value *gauges = required_field(header, "gauges", TNIO_MAP, err);
    *num_blocks = tnio_value_int(required_field(header, "num_blocks", TNIO_INT, err));
    TRY(tnio_error_status(*err));
    if (tnio_value_count(list) == 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "it has no legs, and tenet needs at least one");
    }
    if (!self->gauges) {
        TRY(tnio_value_new(&self->gauges, err));
        TRY(tnio_value_set_copy(self->gauges, gauges, err));
    }
    TRY_MEMORY(leg_list_allocate(legs, tnio_value_count(list)), err);
    for (int64_t axis = 0; axis < legs->count; axis++) {
        TRY_AT(read_leg(self, tnio_value_at(list, axis), &legs->items[axis], err), err,
               "leg %" PRId64, axis);
    }
    TRY(check_gauges(self, gauges, err));
    return tenet_note_other_keys(self, header, "the header",
                                 NAMES("format", "tenet", "legs", "gauges", "num_blocks"), err);
}
