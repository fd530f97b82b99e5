/* Which class of Site a physical leg gets, and the order in which that class lists its states. */
#include "plugins/formats/hdf5/tenpy/saving.h"

static const struct {
    const char *name, *kind;
} classes[] = {[PLAIN_SITE] = {"Site", NULL},
               [SPIN_HALF_SITE] = {"SpinHalfSite", "spin"},
               [SPIN_SITE] = {"SpinSite", "spin"},
               [BOSON_SITE] = {"BosonSite", "boson"},
               [CLOCK_SITE] = {"ClockSite", "clock"},
               [FERMION_SITE] = {"FermionSite", "fermion"},
               [ELECTRON_SITE] = {"SpinHalfFermionSite", "electron"},
               [HOLE_SITE] = {"SpinHalfHoleSite", "tj"}};

const char *tenpy_site_name(tenpy_site_class class) {
    return classes[class].name;
}

tenpy_site_class tenpy_site_named(const char *name) {
    tenpy_site_class class = PLAIN_SITE;
    while (class < NO_SITE && !same_text(classes[class].name, name)) {
        class ++;
    }
    return class;
}

static tenpy_site_class class_of(const tnio_basis *basis) {
    const char *kind = tnio_basis_kind(basis);
    if (same_text(kind, "qubit") || (same_text(kind, "spin") && tnio_basis_dim(basis) == 2)) {
        return SPIN_HALF_SITE;
    }
    for (tenpy_site_class class = SPIN_SITE; class < NO_SITE; class ++) {
        if (same_text(classes[class].kind, kind)) {
            return class;
        }
    }
    return PLAIN_SITE;
}

void tenpy_site_choice_clear(tenpy_site_choice *self) {
    tnio_basis_free(TAKE(self->basis));
}

const char *tenpy_former_class(const tnio_tensor *site) {
    return text_member(tnio_value_get(tnio_tensor_attributes(site), "tenpy"), "class");
}

tnio_status tenpy_choose_site(const tnio_job *job, const tnio_tensor *site, const tnio_leg *leg,
                              tenpy_site_choice *out, tnio_error **err) {
    out->class = tenpy_site_named(tnio_job_option(job, "site"));
    if (out->class == PLAIN_SITE) {
        return TNIO_OK;
    }
    if (out->class == NO_SITE) {
        TRY(tnio_leg_find_basis(leg, NULL, 0, &out->certainty, &out->basis, err));
        out->class = class_of(out->basis);
        if (out->class == SPIN_HALF_SITE && same_text(tnio_basis_kind(out->basis), "spin") &&
            tenpy_site_named(tenpy_former_class(site)) == SPIN_SITE) {
            out->class = SPIN_SITE;
        }
        return TNIO_OK;
    }
    SCOPED(error, misfit);
    int32_t flags = out->class == SPIN_SITE ? TNIO_BASIS_REVERSED : 0;
    if (tnio_leg_find_basis(leg, classes[out->class].kind, flags, &out->certainty, &out->basis,
                            &misfit) == TNIO_ERR_MEMORY) {
        return pass_error(err, &misfit);
    }
    if (misfit || out->certainty == TNIO_BASIS_UNEXPLAINED ||
        (out->class == SPIN_HALF_SITE && tnio_leg_dim(leg) != 2)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "no %s has the charges and the dimension of its physical leg; the options "
                    "charges, charge_scales and charge_shifts change charges",
                    classes[out->class].name);
    }
    return TNIO_OK;
}

tnio_status tenpy_own_site(const tnio_job *job, const tnio_tensor *site, const tnio_leg *leg,
                           const tnio_value **out, tnio_error **err) {
    const tnio_value *given = tnio_value_get(tnio_tensor_attributes(site), "tenpy");
    const tnio_attribute *reader = NULL;
    SCOPED(basis, described);
    bool is_only_a_class = tnio_value_count(given) == 1 && tenpy_former_class(site);
    *out = same_text(tnio_job_option(job, "site"), "auto") && !is_only_a_class ? given : NULL;
    if (!*out || !tnio_leg_basis(leg)) {
        return TNIO_OK;
    }
    TRY(tnio_context_find(tnio_job_context(job), TNIO_ATTRIBUTE_INTERFACE, "tenpy",
                          (const void **)&reader, err));
    TRY(reader->basis(given, leg, &described, err));
    *out = tnio_basis_equal(described, tnio_leg_basis(leg)) ? given : NULL;
    return TNIO_OK;
}

typedef struct sorting {
    const tenpy_site_choice *choice;
    const tnio_leg *leg;
} sorting;

/* TeNPy sorts by charge, and states of equal charge stay in the order of their class. */
static int compare_states(const void *first, const void *second, void *context) {
    const sorting *by = context;
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(by->leg));
    int order =
        tenpy_compare_charges(tenpy_charges_of(by->leg, a), tenpy_charges_of(by->leg, b), width);
    if (by->choice->class != PLAIN_SITE) {
        a = tnio_basis_standard_index(by->choice->basis, a);
        b = tnio_basis_standard_index(by->choice->basis, b);
    }
    return order ? order : by->choice->class == SPIN_SITE ? (a < b) - (a > b) : (a > b) - (a < b);
}

/* A site from TeNPy has the order of its model already, which need not be sorted. */
tnio_status tenpy_order_states(tnio_job *job, const tnio_tensor *site, int64_t axis, int64_t *order,
                               tnio_error **err) {
    const tnio_leg *leg = tnio_tensor_leg(site, axis);
    const tnio_value *own = NULL;
    SCOPED_SITE_CHOICE(choice);
    TRY(tenpy_own_site(job, site, leg, &own, err));
    if (own || tnio_job_option(job, "basis")) {
        return TNIO_OK;
    }
    TRY(tenpy_choose_site(job, site, leg, &choice, err));
    for (int64_t index = 0; index < tnio_leg_dim(leg); index++) {
        order[index] = index;
    }
    qsort_r(order, (size_t)tnio_leg_dim(leg), sizeof *order, compare_states,
            &(sorting){&choice, leg});
    return TNIO_OK;
}
