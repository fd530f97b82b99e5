#include "core/model/symmetry.h"

static tnio_status check_sectors(tnio_leg *self, tnio_error **err) {
    for (int64_t i = 0; i < self->num_sectors; i++) {
        REQUIRE(self->dims[i] >= 1, err,
                "sector %" PRId64 " has dimension %" PRId64
                "; a zero dimension or less is not allowed",
                i, self->dims[i]);
        if (!checked_add(self->dim, self->dims[i], &self->dim)) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "the sum of its dimensions overflows 64 bits");
        }
        self->offsets[i + 1] = self->dim;
        TRY_AT(sector_validate(self->symmetry, leg_label(self, i), err), err, "sector %" PRId64, i);
    }
    return TNIO_OK;
}

tnio_status tnio_leg_new(tnio_symmetry *symmetry, int32_t direction, int64_t num_sectors,
                         const int64_t *labels, const int64_t *dims, tnio_leg **out,
                         tnio_error **err) {
    ENTER_OUT(err, out, symmetry);
    TRY(check_count("num_sectors", num_sectors, err));
    REQUIRE(in_range(direction & ~TNIO_DUAL, TNIO_IN + 1), err, "%d is not a direction", direction);
    if (num_sectors > 0 && (!dims || (!labels && symmetry->width > 0))) {
        return FAIL(err, TNIO_ERR_ARGUMENT, "a leg's labels or dims are NULL");
    }
    REQUIRE((direction & ~TNIO_DUAL) != TNIO_NO_DIRECTION || symmetry->num_kinds == 0, err,
            "a leg of %s needs a direction", symmetry->name);
    /* One allocation holds its labels, dims and offsets too. */
    int64_t width = symmetry->width;
    int64_t count = 0;
    SCOPED(leg, self);
    if (checked_mul(num_sectors, width + 2, &count) && count < INT64_MAX / 16) {
        self = allocate_array(1, (int64_t)sizeof *self + (count + 1) * (int64_t)sizeof *dims);
    }
    TRY_MEMORY(self, err);
    int64_t *tables = (int64_t *)(self + 1);
    *self = (tnio_leg){.references = 1,
                       .symmetry = symmetry_use(symmetry),
                       .direction = direction & ~TNIO_DUAL,
                       .is_dual = direction & TNIO_DUAL,
                       .num_sectors = num_sectors,
                       .labels = tables,
                       .dims = tables + num_sectors * width,
                       .offsets = tables + num_sectors * (width + 1),
                       .name = EMBEDDED_VALUE(TNIO_NULL),
                       .attributes = EMBEDDED_VALUE(TNIO_MAP)};
    copy_integers(self->labels, labels, num_sectors * width);
    copy_integers(self->dims, dims, num_sectors);
    TRY(check_sectors(self, err));
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status leg_copy(const tnio_leg *self, tnio_leg **out, tnio_error **err) {
    SCOPED(leg, copy);
    TRY(tnio_leg_new(self->symmetry, leg_full_direction(self), self->num_sectors, self->labels,
                     self->dims, &copy, err));
    copy->basis = tnio_basis_retain(self->basis);
    TRY(tnio_value_set_copy(&copy->name, &self->name, err));
    TRY(tnio_value_set_copy(&copy->attributes, &self->attributes, err));
    *out = TAKE(copy);
    return TNIO_OK;
}

tnio_leg *tnio_leg_retain(tnio_leg *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_leg_free(tnio_leg *self) {
    if (self && drop_reference(&self->references)) {
        tnio_symmetry_free(self->symmetry);
        tnio_basis_free(self->basis);
        value_clear(&self->name);
        value_clear(&self->attributes);
        free(self);
    }
}

tnio_status tnio_leg_set_basis(tnio_leg *self, tnio_basis *basis, tnio_error **err) {
    ENTER(err, self);
    REQUIRE(!basis || self->symmetry->is_abelian, err,
            "a %s leg counts multiplets, so it has no basis", self->symmetry->name);
    REQUIRE(!basis || tnio_basis_dim(basis) == self->dim, err,
            "the basis has %" PRId64 " states, and the leg %" PRId64, tnio_basis_dim(basis),
            self->dim);
    tnio_basis_retain(basis);
    tnio_basis_free(self->basis);
    self->basis = basis;
    return TNIO_OK;
}

tnio_basis *tnio_leg_basis(const tnio_leg *self) {
    return self ? self->basis : NULL;
}

void leg_charge(const tnio_leg *self, int64_t sector, int64_t *out) {
    if (leg_is_negative(self)) {
        sector_dual(self->symmetry, leg_label(self, sector), out);
    } else {
        copy_integers(out, leg_label(self, sector), self->symmetry->width);
    }
}

bool leg_same_dims(const tnio_leg *a, const tnio_leg *b) {
    return a->num_sectors == b->num_sectors &&
           compare_integers(a->dims, b->dims, a->num_sectors) == 0;
}

bool leg_contracts_with(const tnio_leg *a, const tnio_leg *b) {
    if (a->symmetry->num_kinds == 0 || b->symmetry->num_kinds == 0) {
        return a->dim == b->dim;
    }
    if (leg_is_negative(a) != leg_is_negative(b)) {
        return leg_same_sectors(a, b);
    }
    bool agree = leg_same_dims(a, b);
    for (int64_t i = 0; agree && i < a->num_sectors; i++) {
        int64_t dual[TNIO_MAX_LABEL_WIDTH];
        sector_dual(a->symmetry, leg_label(a, i), dual);
        agree = compare_integers(dual, leg_label(b, i), a->symmetry->width) == 0;
    }
    return agree;
}

tnio_symmetry *tnio_leg_symmetry(const tnio_leg *self) {
    return self ? self->symmetry : NULL;
}

int32_t tnio_leg_direction(const tnio_leg *self) {
    return self ? self->direction : 0;
}

int32_t tnio_leg_is_dual(const tnio_leg *self) {
    return self ? self->is_dual : 0;
}

int32_t tnio_leg_sign(const tnio_leg *self) {
    if (!self) {
        return 0;
    }
    return leg_is_negative(self) ? -1 : 1;
}

int64_t tnio_leg_num_sectors(const tnio_leg *self) {
    return self ? self->num_sectors : 0;
}

const int64_t *tnio_leg_labels(const tnio_leg *self) {
    return self ? self->labels : NULL;
}

const int64_t *tnio_leg_dims(const tnio_leg *self) {
    return self ? self->dims : NULL;
}

const int64_t *tnio_leg_offsets(const tnio_leg *self) {
    return self ? self->offsets : NULL;
}

int64_t tnio_leg_dim(const tnio_leg *self) {
    return self ? self->dim : 0;
}

tnio_value *tnio_leg_name(const tnio_leg *self) {
    return self ? (tnio_value *)&self->name : NULL;
}

tnio_value *tnio_leg_attributes(const tnio_leg *self) {
    return self ? (tnio_value *)&self->attributes : NULL;
}
