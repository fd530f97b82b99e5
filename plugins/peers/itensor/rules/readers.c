/* Whether C++ ITensor can use an object. It checks little of what it loads, so an object that it
 * would get wrong is marked for Julia alone. */
#include "plugins/peers/itensor/rules/plan.h"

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
        found |= exceed_32_bits(tnio_tensor_flux(part->tensor), self->num_slots);
        for (int64_t axis = 0; axis < tnio_tensor_rank(part->tensor); axis++) {
            const tnio_leg *leg = tnio_tensor_leg(part->tensor, axis);
            found |=
                exceed_32_bits(tnio_leg_labels(leg), tnio_leg_num_sectors(leg) * self->num_slots);
        }
    }
    return found;
}

/* C++ cuts a long name safely, which does no harm while the names stay apart. */
static bool names_suit_cpp(const itensor_plan *self) {
    bool suit = true;
    for (int64_t i = 0; i < self->num_slots; i++) {
        const char *name = self->slots[i].name;
        suit &= *name && (i == 0 || strncmp(name, self->slots[i - 1].name, CPP_NAME_LIMIT) != 0);
        for (; *name; name++) {
            suit &= itensor_suits_cpp_name((unsigned char)*name);
        }
    }
    return suit;
}

/* A long tag overruns a buffer in C++, and one of digits alone is taken for a prime level. */
static bool tags_suit_cpp(const char *tag) {
    while (*tag) {
        size_t size = strcspn(tag, ",");
        if (size > CPP_NAME_LIMIT || strspn(tag, "0123456789") == size) {
            return false;
        }
        tag += size;
        tag += strspn(tag, ",");
    }
    return true;
}

bool itensor_is_single_precision(const tnio_tensor *tensor) {
    const char *scalar = tnio_tensor_scalar(tensor);
    return strcmp(scalar, "f32") == 0 || strcmp(scalar, "c64") == 0;
}

/* Julia needs the unused slots of a QN last, and C++ then scrambles the charges. Filling the slots
 * with neutral charges is no way out: Julia throws when it compares a full QN with a shorter one.
 */
static bool has_unused_slots(const itensor_plan *self) {
    return self->num_slots > 0 && self->num_slots < QN_SLOTS;
}

static bool suits_cpp(const itensor_plan *self) {
    bool suits = !has_unused_slots(self) && !self->has_automatic_signs && names_suit_cpp(self) &&
                 !has_wide_charges(self);
    for (int64_t i = 0; i < self->num_parts; i++) {
        const itensor_part *part = &self->parts[i];
        suits &= !itensor_is_single_precision(part->tensor);
        for (int64_t axis = 0; axis < tnio_tensor_rank(part->tensor); axis++) {
            suits &= tags_suit_cpp(buffer_text(&part->identities[axis].tags));
        }
    }
    return suits;
}

static tnio_status check_for_cpp(const itensor_plan *self, tnio_error **err) {
    if (has_wide_charges(self)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its charges exceed the 32 bits of C++ ITensor");
    }
    if (tnio_job_option(self->job, "scalar") &&
        itensor_is_single_precision(self->parts[0].tensor)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "C++ ITensor has no single precision");
    }
    return TNIO_OK;
}

tnio_status itensor_plan_readers(itensor_plan *self, tnio_error **err) {
    if (self->reader == FOR_CPP) {
        return check_for_cpp(self, err);
    }
    self->is_julia_only = !suits_cpp(self);
    return TNIO_OK;
}
