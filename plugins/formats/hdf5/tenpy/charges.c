/* ChargeInfo, LegCharge and LegPipe. */
#include "plugins/formats/hdf5/tenpy/tenpy.h"

void tenpy_charges_clear(tenpy_charges *self) {
    tnio_symmetry_free(self->symmetry);
    free(self->moduli);
}

static tnio_status read_moduli(tenpy_reader *self, hid_t group, tenpy_charges *out,
                               tnio_error **err) {
    h5_array array;
    TRY(h5_read_integers(self->file, group, "U1_ZN", &array, &out->moduli, err));
    out->count = array.count;
    if (out->count > TNIO_MAX_LABEL_WIDTH) {
        return FAIL(err, TNIO_ERR_LIMIT, "it has %" PRId64 " charges, more than %d", out->count,
                    TNIO_MAX_LABEL_WIDTH);
    }
    for (int64_t i = 0; i < out->count; i++) {
        if (out->moduli[i] < 1) {
            return FAIL(err, TNIO_ERR_CORRUPT, "\"U1_ZN\" holds the modulus %" PRId64,
                        out->moduli[i]);
        }
    }
    return tenpy_spend(self, TENPY_STEPS_PER_NODE + out->count, err);
}

static tnio_status make_kinds(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                              tnio_symmetry **kinds, tnio_error **err) {
    SCOPED_LIST(names);
    SCOPED(value, name);
    TRY(tnio_value_new(&name, err));
    if (h5_has(self->file, group, "names")) {
        TRY(tenpy_open_list(self, group, "names", charges->count, &names, err));
    }
    for (int64_t i = 0; i < charges->count; i++) {
        bool is_cyclic = charges->moduli[i] > 1;
        TRY(tnio_symmetry_new(h5_file_context(self->file), is_cyclic ? "tnio.zn" : "tnio.u1",
                              is_cyclic, &charges->moduli[i], &kinds[i], err));
        if (names.length) {
            TRY_AT(tenpy_item_value(self->file, names.group, i, name, err), err, "\"names\"");
        }
        const char *text = tnio_value_text(name);
        if (text && *text) {
            TRY(tnio_symmetry_set_property(kinds[i], TNIO_PROPERTY_CHARGE_NAME, text, err));
        }
    }
    return TNIO_OK;
}

static tnio_status make_symmetry(tenpy_reader *self, hid_t group, tenpy_charges *charges,
                                 tnio_error **err) {
    if (charges->count == 0) {
        return tnio_symmetry_new(h5_file_context(self->file), NULL, 0, NULL, &charges->symmetry,
                                 err);
    }
    SCOPED_SYMMETRIES(kinds);
    TRY_MEMORY(symmetry_list_allocate(&kinds, charges->count), err);
    TRY(make_kinds(self, group, charges, kinds.items, err));
    if (charges->count > 1) {
        return tnio_symmetry_new_product(kinds.count, kinds.items, &charges->symmetry, err);
    }
    charges->symmetry = TAKE(kinds.items[0]);
    return TNIO_OK;
}

tnio_status tenpy_read_charges(tenpy_reader *self, hid_t owner, tenpy_charges *out,
                               tnio_error **err) {
    SCOPED_ID(group);
    TRY(h5_open(self->file, owner, "chinfo", &group, err));
    TRY(h5_identify(self->file, group, &out->identity, err));
    TRY_AT(read_moduli(self, group, out, err), err, "\"chinfo\"");
    TRY_AT(make_symmetry(self, group, out, err), err, "\"chinfo\"");
    out->is_dipolar = h5_has(self->file, group, "dipole_idcs");
    return TNIO_OK;
}

tnio_status tenpy_match_charges(tenpy_reader *self, hid_t owner, const tenpy_charges *charges,
                                tnio_error **err) {
    SCOPED_ID(group);
    SCOPED_CHARGES(own);
    TRY(h5_open(self->file, owner, "chinfo", &group, err));
    TRY(h5_identify(self->file, group, &own.identity, err));
    if (strcmp(own.identity.text, charges->identity.text) == 0) {
        return TNIO_OK;
    }
    TRY_AT(read_moduli(self, group, &own, err), err, "\"chinfo\"");
    return own.count == charges->count &&
                   memcmp(own.moduli, charges->moduli, (size_t)own.count * sizeof(int64_t)) == 0
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT, "its \"chinfo\" is not that of what holds it");
}

void tenpy_reduce(const tenpy_charges *charges, int64_t *label) {
    for (int64_t i = 0; i < charges->count; i++) {
        if (charges->moduli[i] > 1) {
            label[i] %= charges->moduli[i];
            label[i] += label[i] < 0 ? charges->moduli[i] : 0;
        }
    }
}

/* A leg as it is saved. In the format "compact", each row starts with its own range. */
typedef struct leg_table {
    bool is_flat, is_compact;
    int64_t count, columns, dim;
    int64_t *rows, *slices;
} leg_table;

static void leg_table_clear(leg_table *self) {
    free(self->rows);
    free(self->slices);
}

static tnio_status read_table(tenpy_reader *self, hid_t group, int64_t width, leg_table *out,
                              tnio_error **err) {
    SCOPED_BUFFER(format);
    h5_array array;
    TRY(h5_attribute_text(self->file, group, "format", &format, err));
    out->is_flat = strcmp(buffer_text(&format), "flat") == 0;
    out->is_compact = strcmp(buffer_text(&format), "compact") == 0;
    bool has_slices = strcmp(buffer_text(&format), "blocks") == 0;
    if (!has_slices && !out->is_flat && !out->is_compact) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its format \"%.40s\" is not blocks, compact or flat",
                    buffer_text(&format));
    }
    const char *name = out->is_compact ? "blockcharges" : "charges";
    out->columns = width + (out->is_compact ? 2 : 0);
    TRY(tenpy_integer_attribute(self->file, group, "ind_len", &out->dim, err));
    TRY(h5_read_integers(self->file, group, name, &array, &out->rows, err));
    if (array.rank != 2 || array.shape[1] != out->columns) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"%s\" is not a table of %" PRId64 " columns", name,
                    out->columns);
    }
    out->count = array.shape[0];
    TRY(tenpy_spend(self, max_i64(out->count, array.count), err));
    if (has_slices) {
        TRY(h5_read_integers(self->file, group, "slices", &array, &out->slices, err));
        if (array.count != out->count + 1) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "\"slices\" has %" PRId64 " entries for %" PRId64 " sectors", array.count,
                        out->count);
        }
    }
    return TNIO_OK;
}

/* Gives the sectors that are not empty, and moves their labels to the front of `table->rows`. */
static tnio_status gather_sectors(leg_table *table, const tenpy_charges *charges, int64_t *dims,
                                  int64_t *count, tenpy_sectors *sectors, tnio_error **err) {
    size_t label_size = (size_t)charges->count * sizeof(int64_t);
    int64_t end = 0;
    for (int64_t i = 0; i < table->count; i++) {
        const int64_t *row = table->rows + i * table->columns;
        const int64_t single[] = {i, i + 1};
        const int64_t *range = table->slices ? table->slices + i : table->is_flat ? single : row;
        if (range[0] != end || range[1] < end) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "sector %" PRId64 " runs from %" PRId64 " to %" PRId64
                        ", and must run up from %" PRId64,
                        i, range[0], range[1], end);
        }
        end = range[1];
        sectors->kept[i] = end > range[0] ? *count : -1;
        if (end > range[0]) {
            int64_t *label = table->rows + *count * charges->count;
            dims[(*count)++] = end - range[0];
            memmove(label, row + table->columns - charges->count, label_size);
            tenpy_reduce(charges, label);
            sectors->may_hide_blocks |=
                table->is_flat && i > 0 && memcmp(label - charges->count, label, label_size) == 0;
        }
    }
    return end == table->dim
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CORRUPT,
                      "its sectors cover %" PRId64 " indices, not its %" PRId64, end, table->dim);
}

static tnio_status describe_table(const tnio_leg *leg, tnio_value *out, tnio_error **err) {
    int64_t count = tnio_leg_num_sectors(leg);
    put_int(out, "sign", tnio_leg_sign(leg), err);
    put_ints(out, "dims", count, tnio_leg_dims(leg), err);
    return put_ints(out, "labels", count * tnio_symmetry_width(tnio_leg_symmetry(leg)),
                    tnio_leg_labels(leg), err);
}

tnio_status tenpy_describe_leg(const tnio_leg *leg, tnio_value *out, tnio_error **err) {
    const tnio_value *pipe = tnio_value_get(tnio_leg_attributes(leg), "tenpy");
    if (pipe) {
        TRY(tnio_value_set_copy(out, pipe, err));
    }
    return describe_table(leg, out, err);
}

static tnio_status read_part(tenpy_reader *self, hid_t list, int64_t index,
                             const tenpy_charges *charges, tnio_value *out, tnio_error **err) {
    SCOPED_ID(group);
    SCOPED(leg, part);
    tenpy_sectors sectors = {0};
    TRY(h5_open(self->file, list, h5_item(index).text, &group, err));
    self->pipe_depth++;
    tnio_status status = tenpy_read_leg(self, group, charges, &part, &sectors, err);
    self->pipe_depth--;
    free(sectors.kept);
    TRY(status);
    /* Without its empty sectors, TeNPy might fuse it differently. */
    return sectors.count == tnio_leg_num_sectors(part) ? tenpy_describe_leg(part, out, err)
                                                       : h5_refuse_value(err);
}

static tnio_status read_pipe(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                             tnio_leg *leg, tnio_error **err) {
    SCOPED_LIST(parts);
    SCOPED(value, pipe);
    if (self->pipe_depth >= TENPY_MAX_PIPE_DEPTH) {
        return h5_refuse_value(err);
    }
    TRY(tnio_value_new(&pipe, err));
    for (const char *const *name = NAMES("sorted", "bunched"); *name; name++) {
        int64_t flag = 0;
        TRY(tenpy_integer_attribute(self->file, group, *name, &flag, err));
        TRY(put_bool(pipe, *name, flag != 0, err));
    }
    TRY(describe_table(leg, pipe, err));
    TRY(tenpy_open_list(self, group, "legs", -1, &parts, err));
    tnio_value *list = put_list(pipe, "legs", err);
    for (int64_t i = 0; i < parts.length; i++) {
        TRY(read_part(self, parts.group, i, charges, tnio_value_push(list, err), err));
    }
    return put_copy(tnio_leg_attributes(leg), "tenpy", pipe, err);
}

/* A pipe's own table describes the stored blocks, so its parts are only an attribute. */
tnio_status tenpy_read_leg(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                           tnio_leg **out, tenpy_sectors *sectors, tnio_error **err) {
    __attribute__((cleanup(leg_table_clear))) leg_table table = {0};
    SCOPED_ARRAY(int64_t, dims);
    int64_t sign = 0;
    int64_t count = 0;
    TRY(tenpy_spend(self, TENPY_STEPS_PER_NODE, err));
    TRY(tenpy_integer_attribute(self->file, group, "qconj", &sign, err));
    if (sign != 1 && sign != -1) {
        return FAIL(err, TNIO_ERR_CORRUPT, "its qconj is %" PRId64 ", not 1 or -1", sign);
    }
    TRY(tenpy_match_charges(self, group, charges, err));
    TRY(read_table(self, group, charges->count, &table, err));
    dims = allocate_array(table.count, sizeof *dims);
    sectors->kept = allocate_array(table.count, sizeof *sectors->kept);
    sectors->count = table.count;
    TRY_MEMORY(dims && sectors->kept, err);
    TRY(gather_sectors(&table, charges, dims, &count, sectors, err));
    TRY(tnio_leg_new(charges->symmetry, sign > 0 ? TNIO_OUT : TNIO_IN, count, table.rows, dims, out,
                     err));
    SCOPED(error, failure);
    if (h5_has(self->file, group, "legs")) {
        self->loses_pipes |= read_pipe(self, group, charges, *out, &failure) != TNIO_OK;
    }
    return h5_pass_system_error(err, &failure);
}
