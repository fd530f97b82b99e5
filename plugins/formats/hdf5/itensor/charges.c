#include "plugins/formats/hdf5/itensor/itensor.h"

void itensor_charges_clear(itensor_charges *self) {
    for (int64_t i = 0; i < self->count; i++) {
        buffer_clear(&self->items[i].name);
    }
    tnio_symmetry_free(self->symmetry);
}

static tnio_status find_charge(itensor_charges *self, const char *name, int64_t modulus,
                               int64_t *out, tnio_error **err) {
    for (*out = 0; *out < self->count; ++*out) {
        if (strcmp(buffer_text(&self->items[*out].name), name) == 0) {
            return self->items[*out].modulus == modulus
                       ? TNIO_OK
                       : FAIL(err, TNIO_ERR_UNSUPPORTED,
                              "the charge \"%s\" has the modulus %" PRId64 " here and %" PRId64
                              " elsewhere",
                              name, modulus, self->items[*out].modulus);
        }
    }
    if (self->count == ITENSOR_MAX_CHARGES) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the object has more than %d charges",
                    ITENSOR_MAX_CHARGES);
    }
    self->items[self->count++].modulus = modulus;
    return buffer_append_text(&self->items[*out].name, name) ? TNIO_OK : FAIL_MEMORY(err);
}

static int64_t reduce(int64_t value, int64_t modulus) {
    int64_t order = llabs(modulus);
    int64_t rest = value % order;
    return order == 1 ? value : rest + (rest < 0 ? order : 0);
}

tnio_status itensor_read_qn(itensor_source *source, hid_t group, itensor_charges *charges,
                            itensor_qn *out, tnio_error **err) {
    SCOPED(value, names);
    SCOPED_ARRAY(int64_t, values);
    SCOPED_ARRAY(int64_t, moduli);
    int64_t num_values = 0;
    int64_t num_moduli = 0;
    TRY(itensor_read_value(source, group, "names", ITENSOR_MAX_CHARGES, &names, err));
    TRY(itensor_read_integers(source, group, "vals", &values, &num_values, err));
    TRY(itensor_read_integers(source, group, "mods", &moduli, &num_moduli, err));
    if (num_values != num_moduli || num_values != tnio_value_count(names)) {
        return FAIL(err, TNIO_ERR_CORRUPT, "\"names\", \"vals\" and \"mods\" differ in length");
    }
    bool is_set[ITENSOR_MAX_CHARGES] = {false};
    for (int64_t slot = 0; slot < num_values; slot++) {
        const char *name = tnio_value_text(tnio_value_at(names, slot));
        if (!name || moduli[slot] == INT64_MIN) {
            return FAIL(err, TNIO_ERR_CORRUPT, "slot %" PRId64 " has no valid name or modulus",
                        slot + 1);
        }
        if (moduli[slot] == 0) {
            continue;
        }
        int64_t charge = 0;
        int64_t value = reduce(values[slot], moduli[slot]);
        TRY(find_charge(charges, name, moduli[slot], &charge, err));
        /* C++ repeats slots when it saves what it has loaded. */
        if (is_set[charge] && out->values[charge] != value) {
            return FAIL(err, TNIO_ERR_CORRUPT, "the charge \"%s\" has two values", name);
        }
        is_set[charge] = true;
        out->values[charge] = value;
    }
    return TNIO_OK;
}

static tnio_status build_kind(tnio_context *ctx, const char *name, int64_t modulus,
                              tnio_symmetry **out, tnio_error **err) {
    int64_t order = llabs(modulus);
    TRY(tnio_symmetry_new(ctx, order == 1 ? "tnio.u1" : "tnio.zn", order > 1, &order, out, err));
    if (*name) {
        TRY(tnio_symmetry_set_property(*out, TNIO_PROPERTY_CHARGE_NAME, name, err));
    }
    return modulus < 0 ? tnio_symmetry_set_counts_fermions(*out, 1, err) : TNIO_OK;
}

tnio_status itensor_build_symmetry(tnio_context *ctx, itensor_charges *charges, tnio_error **err) {
    if (charges->count == 0) {
        return tnio_symmetry_new(ctx, NULL, 0, NULL, &charges->symmetry, err);
    }
    SCOPED_SYMMETRIES(kinds);
    TRY_MEMORY(symmetry_list_allocate(&kinds, charges->count), err);
    for (int64_t i = 0; i < charges->count; i++) {
        const char *name = buffer_text(&charges->items[i].name);
        int64_t place = 0;
        for (int64_t other = 0; other < charges->count; other++) {
            place += strcmp(buffer_text(&charges->items[other].name), name) < 0;
        }
        charges->items[i].place = place;
        TRY_AT(build_kind(ctx, name, charges->items[i].modulus, &kinds.items[place], err), err,
               "the charge \"%s\"", name);
    }
    if (charges->count > 1) {
        return tnio_symmetry_new_product(kinds.count, kinds.items, &charges->symmetry, err);
    }
    charges->symmetry = TAKE(kinds.items[0]);
    return TNIO_OK;
}
