/* The name and modulus that each charge of an object has in a QN. */
#include <stdio.h>

#include "plugins/formats/hdf5/itensor/writing.h"

int64_t itensor_order_of(const tnio_symmetry *kind) {
    return tnio_symmetry_num_params(kind) ? tnio_symmetry_params(kind)[0] : 1;
}

static bool is_taken(const itensor_plan *self, const char *name) {
    for (int64_t i = 0; i < self->num_slots; i++) {
        if (strcmp(self->slots[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* C++ reads only ASCII names without commas. */
static void spell_name(const itensor_plan *self, const char *wanted, int64_t limit,
                       itensor_slot *out) {
    for (int64_t size = 0; *wanted && size < limit; wanted++) {
        if (*wanted >= ' ' && *wanted <= '~' && *wanted != ',') {
            out->name[size++] = *wanted;
        }
    }
    for (int number = (int)out->kind + 1; !*out->name || is_taken(self, out->name); number++) {
        (void)snprintf(out->name, sizeof out->name, "Q%d", number);
    }
}

static tnio_status add_slot(itensor_plan *self, int64_t place, tnio_error **err) {
    const tnio_symmetry *kind = tnio_symmetry_kind(self->symmetry, place);
    const char *given = tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME);
    const char *custom = self->customs[place].name;
    bool is_chosen = given && tnio_job_option(self->job, "charge_names");
    bool counts_fermions =
        tnio_symmetry_counts_fermions(kind) || self->customs[place].counts_fermions;
    /* An index that keeps its id must keep its charges' names, and C++ cuts those by itself. */
    bool is_kept = self->chain ? self->keeps_sites : self->keeps_extras;
    bool is_long = self->reader == FOR_JULIA || (self->reader == FOR_BOTH && is_kept);
    itensor_slot slot = {.modulus = itensor_order_of(kind) * (counts_fermions ? -1 : 1),
                         .kind = place};
    given = given ? given : "";
    spell_name(self, custom && !is_chosen ? custom : given,
               is_long ? JULIA_NAME_LIMIT : CPP_NAME_LIMIT, &slot);
    self->slots[self->num_slots++] = slot;
    if (!*given) {
        return itensor_tell(self, NULL, "charge %" PRId64 " has no name, and is called \"%s\"",
                            place, slot.name);
    }
    return strcmp(given, slot.name) == 0
               ? TNIO_OK
               : itensor_tell(self, err, "the charge \"%s\" is now called \"%s\"", given,
                              slot.name);
}

static bool exceed_32_bits(const int64_t *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (values[i] > INT32_MAX || values[i] < -INT32_MAX) {
            return true;
        }
    }
    return false;
}

static bool has_wide_charges(const itensor_plan *self) {
    bool found = false;
    for (int64_t i = 0; i < self->num_slots; i++) {
        found |= exceed_32_bits(&self->slots[i].modulus, 1);
    }
    for (int64_t i = 0; i < self->num_parts; i++) {
        const itensor_part *part = &self->parts[i];
        found |= exceed_32_bits(part->flux, self->num_slots);
        for (int64_t axis = 0; axis < tnio_tensor_rank(part->tensor); axis++) {
            const tnio_leg *leg = itensor_leg(part, axis);
            found |=
                exceed_32_bits(tnio_leg_labels(leg), tnio_leg_num_sectors(leg) * self->num_slots);
        }
    }
    return found;
}

static int compare_slots(const void *a, const void *b) {
    return strcmp(((const itensor_slot *)a)->name, ((const itensor_slot *)b)->name);
}

/* It matters on the way on to a library that knows charges by position. */
static tnio_status note_order(const itensor_plan *self, tnio_error **err) {
    SCOPED_BUFFER(names);
    SCOPED_BUFFER(places);
    bool is_moved = false;
    for (int64_t i = 0; i < self->num_slots; i++) {
        is_moved |= self->slots[i].kind != i;
        buffer_printf(&names, "%s%s", i ? ", " : "", self->slots[i].name);
        buffer_printf(&places, "%s%" PRId64, i ? ", " : "", self->slots[i].kind);
    }
    return is_moved
               ? itensor_tell(self, err,
                              "ITensor sorts charges by name, so they are now (%s), the old (%s)",
                              buffer_text(&names), buffer_text(&places))
               : TNIO_OK;
}

tnio_status itensor_plan_slots(itensor_plan *self, tnio_error **err) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->symmetry); i++) {
        TRY(add_slot(self, i, err));
    }
    qsort(self->slots, (size_t)self->num_slots, sizeof *self->slots, compare_slots);
    TRY(note_order(self, err));
    if (self->reader == FOR_JULIA || !has_wide_charges(self)) {
        return TNIO_OK;
    }
    return self->reader == FOR_CPP
               ? FAIL(err, TNIO_ERR_UNSUPPORTED, "its charges exceed the 32 bits of C++ ITensor")
               : itensor_tell(self, err, "its charges exceed 32 bits, so only Julia can read them");
}
