#include "core/model/chain.h"

#include <float.h>

#include "core/model/scalar.h"
#include "support/scaled.h"

tnio_status tnio_chain_new(tnio_symmetry *symmetry, int32_t kind, int32_t boundary,
                           tnio_chain **out, tnio_error **err) {
    ENTER_OUT(err, out, symmetry);
    REQUIRE(kind == TNIO_MPS || kind == TNIO_MPO, err,
            "a chain's kind is TNIO_MPS or TNIO_MPO, not %d", kind);
    TRY(check_constant("boundary", boundary, TNIO_INFINITE, err));
    TRY_ALLOCATE(*out, 1, err);
    **out = (tnio_chain){.references = 1,
                         .symmetry = symmetry_use(symmetry),
                         .kind = kind,
                         .boundary = boundary,
                         .prefactor = {1, 0},
                         .last_channels = {-1, -1},
                         .attributes = EMBEDDED_VALUE(TNIO_MAP)};
    return TNIO_OK;
}

tnio_chain *tnio_chain_retain(tnio_chain *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_chain_free(tnio_chain *self) {
    if (self && drop_reference(&self->references)) {
        for (int64_t i = 0; i < chain_length(self); i++) {
            tnio_tensor_free(chain_site(self, i)->tensor);
            tnio_tensor_free(chain_site(self, i)->weights);
            free(chain_site(self, i)->roles);
        }
        buffer_clear(&self->sites);
        value_clear(&self->attributes);
        tnio_symmetry_free(self->symmetry);
        free(self);
    }
}

const int32_t *standard_roles(int32_t kind, int64_t *count) {
    static const int32_t state[] = {TNIO_LEFT, TNIO_PHYSICAL, TNIO_RIGHT};
    static const int32_t operation[] = {TNIO_LEFT, TNIO_PHYSICAL, TNIO_PHYSICAL_IN, TNIO_RIGHT};
    *count = kind == TNIO_MPS ? COUNT_OF(state) : COUNT_OF(operation);
    return kind == TNIO_MPS ? state : operation;
}

bool chain_has_standard_roles(const tnio_chain *self, int64_t index) {
    int64_t count = 0;
    const int32_t *roles = standard_roles(self->kind, &count);
    const site *at = chain_site(self, index);
    return at->tensor->pattern->rank == count &&
           memcmp(at->roles, roles, (size_t)count * sizeof *roles) == 0;
}

static tnio_status check_roles(const tnio_chain *self, int64_t rank, const int32_t *roles,
                               tnio_error **err) {
    bool taken[TNIO_EXTRA + 1] = {[TNIO_PHYSICAL_IN] = self->kind == TNIO_MPS};
    for (int64_t axis = 0; axis < rank; axis++) {
        REQUIRE(in_range(roles[axis], COUNT_OF(taken)) && !taken[roles[axis]], err,
                "the role of leg %" PRId64 " is repeated, or not one of this kind of chain", axis);
        taken[roles[axis]] = roles[axis] != TNIO_EXTRA;
    }
    return TNIO_OK;
}

static tnio_status check_symmetry(const tnio_chain *self, const tnio_tensor *tensor,
                                  tnio_error **err) {
    REQUIRE(tnio_symmetry_equal(tensor->pattern->symmetry, self->symmetry), err,
            "the site's symmetry (%s), or its properties, are not the chain's (%s)",
            tensor->pattern->symmetry->name, self->symmetry->name);
    return TNIO_OK;
}

tnio_status check_weights(const tnio_symmetry *symmetry, const tnio_leg *left,
                          const pattern *weights, tnio_error **err) {
    if (weights->rank == 2 && tnio_symmetry_equal(weights->symmetry, symmetry)) {
        return TNIO_OK;
    }
    REQUIRE(weights->rank == 1 && weights->symmetry->num_kinds == 0, err,
            "weights must be a dense vector, or a matrix with the symmetry of its bond");
    int64_t dim = left ? left->dim : 1;
    REQUIRE(weights->legs[0]->dim == dim, err,
            "there are %" PRId64 " weights on a bond of dimension %" PRId64, weights->legs[0]->dim,
            dim);
    return TNIO_OK;
}

tnio_status check_channels(int64_t bond, const tnio_leg *leg, channels marked, tnio_error **err) {
    int64_t dim = leg ? leg->dim : 1;
    REQUIRE(min_i64(marked.id_left, marked.id_right) >= -1 &&
                max_i64(marked.id_left, marked.id_right) < dim,
            err, "a channel of bond %" PRId64 " lies outside its dimension %" PRId64, bond, dim);
    return TNIO_OK;
}

/* Whether a new tensor suits the weights and channels that its place has already. */
static tnio_status check_place(const tnio_chain *self, int64_t index, const tnio_tensor *tensor,
                               tnio_error **err) {
    const site *place = chain_site(self, index);
    const tnio_leg *left = tnio_tensor_leg(tensor, tnio_chain_axis(self, index, TNIO_LEFT));
    const tnio_leg *right = tnio_tensor_leg(tensor, tnio_chain_axis(self, index, TNIO_RIGHT));
    if (place->weights) {
        TRY_AT(check_weights(self->symmetry, left, place->weights->pattern, err), err,
               "bond %" PRId64, index);
    }
    if (index == chain_length(self) - 1) {
        TRY(check_channels(index + 1, right, self->last_channels, err));
    }
    return check_channels(index, left, place->channels, err);
}

tnio_status tnio_chain_add_site(tnio_chain *self, tnio_tensor *tensor, const int32_t *roles,
                                tnio_error **err) {
    ENTER(err, self, tensor);
    int64_t rank = tensor->pattern->rank;
    int64_t expected_rank = rank;
    roles = roles ? roles : standard_roles(self->kind, &expected_rank);
    REQUIRE(rank == expected_rank, err, "a site of rank %" PRId64 " needs the roles of its legs",
            rank);
    TRY(check_symmetry(self, tensor, err));
    TRY(check_roles(self, rank, roles, err));
    site added = {.tensor = tensor,
                  .roles = copy_array(roles, rank, sizeof *roles),
                  .channels = self->last_channels};
    if (!added.roles || !buffer_try_append(&self->sites, &added, sizeof added)) {
        free(added.roles);
        return FAIL_MEMORY(err);
    }
    tnio_tensor_retain(tensor);
    self->last_channels = (channels){-1, -1};
    return TNIO_OK;
}

tnio_status tnio_chain_set_site(tnio_chain *self, int64_t index, tnio_tensor *tensor,
                                tnio_error **err) {
    ENTER(err, self, tensor);
    TRY(check_site(self, index, err));
    TRY(check_symmetry(self, tensor, err));
    tnio_tensor *old = chain_site(self, index)->tensor;
    REQUIRE(tensor->pattern->rank == old->pattern->rank, err,
            "site %" PRId64 " has rank %" PRId64 ", not %" PRId64, index, old->pattern->rank,
            tensor->pattern->rank);
    TRY(check_place(self, index, tensor, err));
    chain_site(self, index)->tensor = tnio_tensor_retain(tensor);
    tnio_tensor_free(old);
    return TNIO_OK;
}

tnio_status tnio_chain_copy(const tnio_chain *self, tnio_chain **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(chain, copy);
    TRY(tnio_chain_new(self->symmetry, self->kind, self->boundary, &copy, err));
    TRY(tnio_chain_set_form(copy, self->form, self->form_a, self->form_b, err));
    TRY(tnio_value_set_copy(&copy->attributes, &self->attributes, err));
    for (int64_t i = 0; i < chain_length(self); i++) {
        site original = *chain_site(self, i);
        TRY(tnio_chain_add_site(copy, original.tensor, original.roles, err));
        original.roles = chain_site(copy, i)->roles;
        *chain_site(copy, i) = original;
        tnio_tensor_retain(original.weights);
    }
    memcpy(copy->prefactor, self->prefactor, sizeof copy->prefactor);
    copy->prefactor_exponent = self->prefactor_exponent;
    copy->plus_hc = self->plus_hc;
    copy->last_channels = self->last_channels;
    *out = TAKE(copy);
    return TNIO_OK;
}

tnio_status tnio_chain_set_form(tnio_chain *self, int32_t form, int64_t a, int64_t b,
                                tnio_error **err) {
    ENTER(err, self);
    TRY(check_constant("form", form, TNIO_FORM_PARTIAL, err));
    a = form >= TNIO_FORM_MIXED ? a : 0;
    b = form == TNIO_FORM_PARTIAL ? b : 0;
    REQUIRE(a >= 0 && b >= 0, err, "the canonical form names a negative site");
    self->form = form;
    self->form_a = a;
    self->form_b = b;
    return TNIO_OK;
}

tnio_status tnio_chain_set_weights(tnio_chain *self, int64_t bond, tnio_tensor *weights,
                                   tnio_error **err) {
    ENTER(err, self);
    if (!in_range(bond, chain_length(self)) || (bond == 0 && self->boundary == TNIO_FINITE)) {
        return FAIL(err, TNIO_ERR_ARGUMENT, "bond %" PRId64 " does not lie between two sites",
                    bond);
    }
    if (weights) {
        TRY_AT(check_weights(self->symmetry, tnio_chain_leg(self, bond, TNIO_LEFT),
                             weights->pattern, err),
               err, "bond %" PRId64, bond);
    }
    tnio_tensor_retain(weights);
    tnio_tensor_free(chain_site(self, bond)->weights);
    chain_site(self, bond)->weights = weights;
    return TNIO_OK;
}

tnio_status tnio_chain_set_exponents(tnio_chain *self, int64_t index, double left, double right,
                                     tnio_error **err) {
    ENTER(err, self);
    TRY(check_site(self, index, err));
    REQUIRE(isfinite(left) && isfinite(right), err, "the exponents of its weights are not finite");
    /* Adding zero turns -0.0 into 0.0, so that equal exponents have equal bits. */
    chain_site(self, index)->left_exponent = left + 0.0;
    chain_site(self, index)->right_exponent = right + 0.0;
    return TNIO_OK;
}

tnio_status tnio_chain_set_prefactor(tnio_chain *self, double real, double imaginary,
                                     tnio_error **err) {
    return tnio_chain_set_scaled_prefactor(self, real, imaginary, 0, err);
}

tnio_status store_prefactor(double real, double imaginary, int64_t exponent, double *pair,
                            int64_t *stored_exponent, tnio_error **err) {
    const int64_t most = INT64_C(1) << DBL_MANT_DIG;
    if (exponent != 0) {
        /* One value has one form, so that equal objects give equal files. */
        scaled own = scaled_of(real, imaginary, max_i64(-2 * most, min_i64(exponent, 2 * most)));
        if (llabs(own.exponent) > most) {
            return FAIL(err, TNIO_ERR_OVERFLOW, "the exponent of its prefactor is beyond 2^53");
        }
        exponent = own.exponent < DBL_MIN_EXP || own.exponent > DBL_MAX_EXP ? own.exponent : 0;
        real = scale_by(creal(own.value), own.exponent - exponent);
        imaginary = scale_by(cimag(own.value), own.exponent - exponent);
    }
    pair[0] = real;
    pair[1] = imaginary;
    *stored_exponent = exponent;
    return TNIO_OK;
}

tnio_status tnio_chain_set_scaled_prefactor(tnio_chain *self, double real, double imaginary,
                                            int64_t exponent, tnio_error **err) {
    ENTER(err, self);
    return store_prefactor(real, imaginary, exponent, self->prefactor, &self->prefactor_exponent,
                           err);
}

bool chain_has_prefactor(const tnio_chain *self) {
    return self->prefactor[0] != 1 || self->prefactor[1] != 0 || self->prefactor_exponent != 0;
}

channels *chain_channels(const tnio_chain *self, int64_t bond) {
    return bond < chain_length(self) ? &chain_site(self, bond)->channels
                                     : (channels *)&self->last_channels;
}

tnio_status tnio_chain_set_channels(tnio_chain *self, int64_t bond, int64_t id_left,
                                    int64_t id_right, tnio_error **err) {
    ENTER(err, self);
    int64_t length = chain_length(self);
    REQUIRE(self->kind == TNIO_MPO && length != 0 && in_range(bond, length + 1), err,
            "channels belong on the bonds of an MPO's sites");
    const tnio_leg *leg = bond < length ? tnio_chain_leg(self, bond, TNIO_LEFT)
                                        : tnio_chain_leg(self, bond - 1, TNIO_RIGHT);
    TRY(check_channels(bond, leg, (channels){id_left, id_right}, err));
    *chain_channels(self, bond) = (channels){id_left, id_right};
    return TNIO_OK;
}

tnio_status tnio_chain_set_plus_hc(tnio_chain *self, int32_t value, tnio_error **err) {
    ENTER(err, self);
    REQUIRE(!value || self->kind == TNIO_MPO, err,
            "only an MPO can stand for itself plus its conjugate");
    self->plus_hc = value != 0;
    return TNIO_OK;
}

static const site *site_or_none(const tnio_chain *self, int64_t index) {
    static const site none = {0};
    return self && in_range(index, chain_length(self)) ? chain_site(self, index) : &none;
}

tnio_tensor *tnio_chain_site(const tnio_chain *self, int64_t index) {
    return site_or_none(self, index)->tensor;
}

const int32_t *tnio_chain_roles(const tnio_chain *self, int64_t index) {
    return site_or_none(self, index)->roles;
}

tnio_tensor *tnio_chain_weights(const tnio_chain *self, int64_t bond) {
    return site_or_none(self, bond)->weights;
}

int64_t tnio_chain_axis(const tnio_chain *self, int64_t index, int32_t role) {
    const site *at = site_or_none(self, index);
    for (int64_t axis = 0; at->tensor && axis < at->tensor->pattern->rank; axis++) {
        if (at->roles[axis] == role) {
            return axis;
        }
    }
    return -1;
}

tnio_leg *tnio_chain_leg(const tnio_chain *self, int64_t index, int32_t role) {
    return tnio_tensor_leg(tnio_chain_site(self, index), tnio_chain_axis(self, index, role));
}

int32_t tnio_chain_form(const tnio_chain *self, int64_t *a, int64_t *b) {
    GIVE(a, self ? self->form_a : 0);
    GIVE(b, self ? self->form_b : 0);
    return self ? self->form : TNIO_FORM_UNKNOWN;
}

void tnio_chain_exponents(const tnio_chain *self, int64_t index, double *left, double *right) {
    GIVE(left, site_or_none(self, index)->left_exponent);
    GIVE(right, site_or_none(self, index)->right_exponent);
}

void tnio_chain_prefactor(const tnio_chain *self, double *real, double *imaginary) {
    tnio_chain_scaled_prefactor(self, real, imaginary, NULL);
    if (self && self->prefactor_exponent != 0) {
        GIVE(real, NAN);
        GIVE(imaginary, NAN);
    }
}

void tnio_chain_scaled_prefactor(const tnio_chain *self, double *real, double *imaginary,
                                 int64_t *exponent) {
    GIVE(real, self ? self->prefactor[0] : 0);
    GIVE(imaginary, self ? self->prefactor[1] : 0);
    GIVE(exponent, self ? self->prefactor_exponent : 0);
}

void tnio_chain_channels(const tnio_chain *self, int64_t bond, int64_t *id_left,
                         int64_t *id_right) {
    bool exists = self && in_range(bond, chain_length(self) + 1);
    GIVE(id_left, exists ? chain_channels(self, bond)->id_left : -1);
    GIVE(id_right, exists ? chain_channels(self, bond)->id_right : -1);
}

tnio_symmetry *tnio_chain_symmetry(const tnio_chain *self) {
    return self ? self->symmetry : NULL;
}

int32_t tnio_chain_kind(const tnio_chain *self) {
    return self ? self->kind : 0;
}

int32_t tnio_chain_boundary(const tnio_chain *self) {
    return self ? self->boundary : 0;
}

int64_t tnio_chain_num_sites(const tnio_chain *self) {
    return self ? chain_length(self) : 0;
}

int32_t tnio_chain_plus_hc(const tnio_chain *self) {
    return self ? self->plus_hc : 0;
}

tnio_value *tnio_chain_attributes(const tnio_chain *self) {
    return self ? (tnio_value *)&self->attributes : NULL;
}

tnio_status chain_scalar(const tnio_chain *self, const tnio_scalar_type **out, tnio_error **err) {
    *out = NULL;
    for (int64_t i = 0; i < chain_length(self); i++) {
        const tnio_tensor *tensor = chain_site(self, i)->tensor;
        if (!tensor->scalar) {
            TRY(tnio_tensor_check_plugins(tensor, err));
        }
        TRY(scalar_common(self->symmetry->ctx, *out ? *out : tensor->scalar, tensor->scalar, 0, out,
                          err));
    }
    return TNIO_OK;
}

tnio_status tnio_chain_common_scalar(const tnio_chain *self, const char **id, tnio_error **err) {
    ENTER_OUT(err, id, self);
    const char *first = tnio_tensor_scalar(tnio_chain_site(self, 0));
    bool uniform = true;
    for (int64_t i = 1; uniform && i < chain_length(self); i++) {
        uniform = same_text(chain_site(self, i)->tensor->scalar_id, first);
    }
    const tnio_scalar_type *common = NULL;
    if (!uniform) {
        TRY(chain_scalar(self, &common, err));
    }
    *id = common ? common->id : first;
    return TNIO_OK;
}
