/* The charges that the classes of yastn.operators give their states. */
#include "plugins/formats/hdf5/yastn/yastn.h"

// clang-format off
static const yastn_site
    usual_parity   = {"Spin12", "spin", 2, {1, {2}}, {{1}, {0}}, 0, false, NULL},
    usual_spin_one = {"Spin1", "spin", 3, {1, {0}}, {{2}, {0}, {-2}}, 0, false, NULL},
    usual_electron = {"SpinfulFermions", "electron", 4, {2, {0, 0}},
                      {{0, 0}, {1, 1}, {1, -1}, {2, 0}}, 1, false, NULL},
    usual_tj       = {"SpinfulFermions_tJ", "tj", 3, {2, {0, 0}},
                      {{0, 0}, {1, 1}, {1, -1}}, 1, false, NULL};

/* The parity of a Spin12 counts its downs, as a qubit's does. Other libraries count a spin's ups. */
const yastn_site yastn_sites[] = {
    {"Spin12", "spin",  2, {1, {0}}, {{1}, {-1}}, 0, false, NULL},
    {"Spin12", "qubit", 2, {1, {2}}, {{0}, {1}},  0, false, &usual_parity},
    {"Spin12", "spin",  2, {0, {0}}, {{0}},       0, false, NULL},
    {"Spin1", "spin", 3, {1, {0}}, {{1}, {0}, {-1}}, 0, false, &usual_spin_one},
    {"Spin1", "spin", 3, {1, {3}}, {{0}, {1}, {2}},  0, false, NULL},
    {"Spin1", "spin", 3, {0, {0}}, {{0}},            0, false, NULL},
    {"SpinlessFermions", "fermion", 2, {1, {0}}, {{0}, {1}}, 1, false, NULL},
    {"SpinlessFermions", "fermion", 2, {1, {2}}, {{0}, {1}}, 1, false, NULL},
    {"SpinfulFermions", "electron", 4, {3, {0, 0, 2}}, {{0, 0, 0}, {1, 0, 1}, {0, 1, 1}, {1, 1, 0}},
     4, false, &usual_electron},
    {"SpinfulFermions", "electron", 4, {2, {0, 0}}, {{0, 0}, {1, 0}, {0, 1}, {1, 1}},
     0, true, &usual_electron},
    {"SpinfulFermions", "electron", 4, {1, {0}}, {{0}, {1}, {1}, {2}}, 1, false, NULL},
    {"SpinfulFermions", "electron", 4, {1, {2}}, {{0}, {1}, {1}, {0}}, 1, false, NULL},
    {"SpinfulFermions_tJ", "tj", 3, {3, {0, 0, 2}}, {{0, 0, 0}, {1, 0, 1}, {0, 1, 1}},
     4, false, &usual_tj},
    {"SpinfulFermions_tJ", "tj", 3, {2, {0, 0}}, {{0, 0}, {1, 0}, {0, 1}}, 0, true, &usual_tj},
    {"SpinfulFermions_tJ", "tj", 3, {1, {0}}, {{0}, {1}, {1}}, 1, false, NULL},
    {"SpinfulFermions_tJ", "tj", 3, {1, {2}}, {{0}, {1}, {1}}, 1, false, NULL},
    {0}};
// clang-format on

static int compare_states(const yastn_site *self, int64_t a, int64_t b) {
    return compare_integers(self->labels[a], self->labels[b], self->symmetry.width);
}

tnio_status yastn_site_space(const yastn_site *self, buffer *space, tnio_error **err) {
    for (int64_t state = 0; state < self->dim; state++) {
        int64_t dim = 0;
        for (int64_t other = 0; other < self->dim; other++) {
            dim += compare_states(self, other, state) == 0;
        }
        TRY(yastn_add_sector(space, self->symmetry.width, self->labels[state], dim, err));
    }
    return yastn_sort_space(space, err);
}

/* They ascend by charge, and those of one charge are in the standard order. */
void yastn_site_states(const yastn_site *self, int64_t *numbers) {
    for (int64_t state = 0; state < self->dim; state++) {
        int64_t index = 0;
        for (int64_t other = 0; other < self->dim; other++) {
            int order = compare_states(self, other, state);
            index += order < 0 || (order == 0 && other < state);
        }
        numbers[index] = state;
    }
}

tnio_status yastn_set_basis(const yastn_site *self, const int64_t *numbers, tnio_leg *leg,
                            tnio_error **err) {
    const char *states[YASTN_MAX_STATES];
    SCOPED(basis, standard);
    SCOPED(basis, basis);
    TRY(tnio_basis_new(self->kind, self->dim, NULL, &standard, err));
    for (int64_t i = 0; i < self->dim; i++) {
        states[i] = tnio_basis_state(standard, numbers[i]);
    }
    TRY(tnio_basis_new(self->kind, self->dim, states, &basis, err));
    return tnio_leg_set_basis(leg, basis, err);
}
