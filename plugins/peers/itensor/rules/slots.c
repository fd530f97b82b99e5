/* The name and modulus that each charge of an object has in a QN. */
#include "plugins/peers/itensor/rules/plan.h"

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

bool itensor_suits_cpp_name(uint32_t character) {
    return character >= ' ' && character <= '~' && character != ',';
}

/* Takes the characters that the reader can hold, up to its limit. */
static void spell_name(itensor_reader reader, const char *wanted, char *out) {
    int64_t room = reader == FOR_CPP ? CPP_NAME_LIMIT : JULIA_NAME_LIMIT;
    while (*wanted && room > 0) {
        uint32_t character = 0;
        int size = utf8_decode(wanted, &character);
        bool fits = reader == FOR_CPP ? itensor_suits_cpp_name(character)
                                      : character <= JULIA_LAST_CHARACTER;
        if (size > 0 && fits) {
            memcpy(out, wanted, (size_t)size);
            out += size;
            room--;
        }
        wanted += max_i64(size, 1);
    }
}

/* Julia allows a charge without a name, and indices that keep their ids must keep their space. */
static bool may_stay_unnamed(const itensor_plan *self) {
    return self->reader != FOR_CPP && (self->chain ? self->keeps_sites : self->keeps_extras);
}

static tnio_status add_slot(itensor_plan *self, int64_t place, tnio_error **err) {
    const tnio_symmetry *kind = tnio_symmetry_kind(self->symmetry, place);
    const char *given = tnio_symmetry_property(kind, TNIO_PROPERTY_CHARGE_NAME);
    const char *custom = self->customs[place].name;
    bool is_chosen = given && tnio_job_option(self->job, "charge_names");
    bool counts_fermions =
        tnio_symmetry_counts_fermions(kind) || self->customs[place].counts_fermions;
    itensor_slot slot = {.modulus = itensor_order_of(kind) * (counts_fermions ? -1 : 1),
                         .kind = place};
    const char *wanted = custom && !is_chosen ? custom : given;
    spell_name(self->reader, wanted ? wanted : "", slot.name);
    for (int number = (int)place + 1;
         (!*slot.name && !may_stay_unnamed(self)) || is_taken(self, slot.name); number++) {
        (void)snprintf(slot.name, sizeof slot.name, "Q%d", number);
    }
    self->slots[self->num_slots++] = slot;
    if (wanted && *wanted && strcmp(wanted, slot.name) != 0) {
        return itensor_tell(self, err, "the charge \"%s\" is now called \"%s\"", wanted, slot.name);
    }
    return TNIO_OK;
}

static int compare_slots(const void *a, const void *b) {
    return strcmp(((const itensor_slot *)a)->name, ((const itensor_slot *)b)->name);
}

tnio_status itensor_plan_slots(itensor_plan *self, tnio_error **err) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(self->symmetry); i++) {
        TRY(add_slot(self, i, err));
    }
    qsort(self->slots, (size_t)self->num_slots, sizeof *self->slots, compare_slots);
    return TNIO_OK;
}
