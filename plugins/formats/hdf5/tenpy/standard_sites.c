/* TeNPy's spins, bosons and fermions, described as the attributes of a site would describe them.
 * States are numbered in their class's conventional order. */
#include <complex.h>
#include <math.h>

#include "plugins/formats/hdf5/tenpy/saving.h"

typedef enum site_class { SPIN_HALF, SPIN, FERMION, ELECTRON, BOSON, NUM_CLASSES } site_class;
static const char *const class_names[] = {"SpinHalfSite", "SpinSite", "FermionSite",
                                          "SpinHalfFermionSite", "BosonSite"};

enum { EMPTY, UP, DOWN, FULL }; /* an electron's states */
enum { NOT_CONSERVED = -1 };

typedef struct standard_site {
    site_class class;
    const tnio_leg *leg;
    int64_t dim;
    int64_t number, spin; /* which of the symmetry's charges each is */
    int64_t *stored;      /* each state's index on the leg */
    tnio_value *out;
    tnio_error **err; /* checked once, at the end */
} standard_site;

/* ---- Finding the states on a leg ------------------------------------------------------------- */

static int64_t modulus_of(const standard_site *self, int64_t charge) {
    return charge == NOT_CONSERVED ? 0 : tenpy_modulus(tnio_leg_symmetry(self->leg), charge);
}

/* Particles, or steps up from the lowest spin. */
static int64_t quanta_of(const standard_site *self, int64_t state) {
    return self->class == SPIN_HALF ? 1 - state : self->class == ELECTRON ? (state + 1) / 2 : state;
}

static bool has_label(const standard_site *self, int64_t state, const int64_t *label) {
    int64_t quanta = quanta_of(self, state);
    int64_t number = modulus_of(self, self->number) == 1 ? quanta : quanta % 2;
    int64_t spin = modulus_of(self, self->spin) == 1 ? 2 * quanta - (self->dim - 1) : quanta % 2;
    if (self->class == ELECTRON) {
        spin = state == UP ? 1 : state != DOWN ? 0 : modulus_of(self, self->spin) == 1 ? -1 : 3;
    }
    return (self->number == NOT_CONSERVED || label[self->number] == number) &&
           (self->spin == NOT_CONSERVED || label[self->spin] == spin);
}

/* States of equal charge keep their order, as when TeNPy sorts them. */
static bool place_states(standard_site *self, int64_t number, int64_t spin) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(self->leg));
    self->number = number;
    self->spin = spin;
    int64_t spin_modulus = modulus_of(self, spin);
    if (modulus_of(self, number) > 2 ||
        (spin_modulus > 1 && spin_modulus != (self->class == ELECTRON ? 4 : 2))) {
        return false;
    }
    memset(self->stored, -1, (size_t)self->dim * sizeof *self->stored);
    for (int64_t k = 0, index = 0; k < tnio_leg_num_sectors(self->leg); k++) {
        const int64_t *label = width ? tnio_leg_labels(self->leg) + k * width : &(int64_t){0};
        int64_t end = index + tnio_leg_dims(self->leg)[k];
        for (int64_t state = 0; state < self->dim && index < end; state++) {
            if (self->stored[state] < 0 && has_label(self, state, label)) {
                self->stored[state] = index++;
            }
        }
        if (index < end) {
            return false;
        }
    }
    return true;
}

static bool fits(standard_site *self, site_class class) {
    int64_t count = tnio_symmetry_num_kinds(tnio_leg_symmetry(self->leg));
    int64_t first = count ? 0 : NOT_CONSERVED;
    int64_t dim = class == ELECTRON ? 4 : class == SPIN || class == BOSON ? self->dim : 2;
    self->class = class;
    if (self->dim != dim || dim < 2) {
        return false;
    }
    if (count > 1) {
        return class == ELECTRON && count == 2 && place_states(self, 0, 1);
    }
    return (class >= FERMION && place_states(self, first, NOT_CONSERVED)) ||
           ((class <= SPIN || class == ELECTRON) && place_states(self, NOT_CONSERVED, first));
}

/* Only charges that are known to count fermions, or those of a spin, say what a site is. */
static bool recognise(standard_site *self) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(self->leg);
    int64_t count = tnio_symmetry_num_kinds(symmetry);
    if (count > 0 && tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, 0))) {
        return !(count > 1 && tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, 1))) &&
               (fits(self, FERMION) || fits(self, ELECTRON)) && self->number == 0 &&
               (self->dim == 2 || modulus_of(self, 0) == 1 || count == 2);
    }
    return count == 1 && tenpy_modulus(symmetry, 0) == 1 &&
           (fits(self, SPIN_HALF) || fits(self, SPIN));
}

/* ---- Their labels and operators -------------------------------------------------------------- */

static tnio_value *member(const standard_site *self, const char *key) {
    return tnio_value_put(self->out, key, self->err);
}

static void add_label(const standard_site *self, const char *label, int64_t state) {
    put_int(member(self, "state_labels"), label, self->stored[state], self->err);
}

static void add_entry(const standard_site *self, const char *name, int64_t row, int64_t column,
                      double complex value) {
    tnio_value *entries = tnio_value_put(member(self, "operators"), name, self->err);
    if (tnio_value_type(entries) != TNIO_LIST) {
        tnio_value_set_list(entries, self->err);
    }
    if (value != 0) {
        tnio_value *entry = tnio_value_push(entries, self->err);
        tnio_value_set_ints(entry, 2, (int64_t[]){self->stored[row], self->stored[column]},
                            self->err);
        tnio_value_set_float(tnio_value_push(entry, self->err), creal(value), self->err);
        if (cimag(value) != 0) {
            tnio_value_set_float(tnio_value_push(entry, self->err), cimag(value), self->err);
        }
    }
}

/* An entry, and its mirror image in the adjoint operator. */
static void add_pair(const standard_site *self, const char *name, const char *adjoint, int64_t to,
                     int64_t from, double complex value) {
    add_entry(self, name, to, from, value);
    if (to != from) {
        add_entry(self, adjoint, from, to, conj(value));
    }
    put_text(member(self, "hc_ops"), name, adjoint, self->err);
    put_text(member(self, "hc_ops"), adjoint, name, self->err);
}

static void add_diagonal(const standard_site *self, const char *name, int64_t state, double value) {
    add_pair(self, name, name, state, state, value);
}

static void add_conserved(const standard_site *self, const char *key, int64_t charge,
                          const char *name) {
    int64_t modulus = modulus_of(self, charge);
    put_text(self->out, key, modulus == 0 ? "None" : modulus == 1 ? name : "parity", self->err);
}

static void add_spin_flip(const standard_site *self, int64_t upper, int64_t lower, double size) {
    add_pair(self, "Sp", "Sm", upper, lower, size);
    if (modulus_of(self, self->spin) != 1) {
        add_pair(self, "Sx", "Sx", upper, lower, size / 2);
        add_pair(self, "Sy", "Sy", upper, lower, -I * size / 2);
        if (self->class == SPIN_HALF) {
            add_pair(self, "Sigmax", "Sigmax", upper, lower, size);
            add_pair(self, "Sigmay", "Sigmay", upper, lower, -I * size);
        }
    }
}

static void describe_spin(const standard_site *self) {
    int64_t top = self->dim - 1;
    /* With either numbering of the states, quanta_of is its own inverse. */
    for (int64_t n = 0; n <= top; n++) {
        SCOPED_BUFFER(label);
        int64_t twice = 2 * n - top;
        buffer_printf(&label, "%s%lld.%d", twice < 0 ? "-" : "", llabs(twice) / 2, top % 2 ? 5 : 0);
        add_label(self, buffer_text(&label), quanta_of(self, n));
        add_diagonal(self, "Sz", quanta_of(self, n), (double)twice / 2);
        if (self->class == SPIN_HALF) {
            add_diagonal(self, "Sigmaz", quanta_of(self, n), (double)twice);
        }
        if (n < top) {
            add_spin_flip(self, quanta_of(self, n + 1), quanta_of(self, n),
                          sqrt((double)((n + 1) * (top - n))));
        }
    }
    add_label(self, "down", quanta_of(self, 0));
    add_label(self, "up", quanta_of(self, top));
    add_conserved(self, "conserve", self->spin, "Sz");
    if (self->class == SPIN) {
        put_float(self->out, "S", (double)top / 2, self->err);
    }
}

static void describe_mode(const standard_site *self) {
    bool is_boson = self->class == BOSON;
    double filling = is_boson ? 0 : 0.5;
    for (int64_t n = 0; n < self->dim; n++) {
        double number = (double)n;
        add_label(self, is_boson ? tenpy_item(n).text : n ? "full" : "empty", n);
        add_diagonal(self, "N", n, number);
        add_diagonal(self, "dN", n, number - filling);
        add_diagonal(self, "dNdN", n, (number - filling) * (number - filling));
        if (is_boson) {
            add_diagonal(self, "NN", n, number * number);
            add_diagonal(self, "P", n, n % 2 ? -1 : 1);
        }
        if (n > 0) {
            add_pair(self, is_boson ? "B" : "C", is_boson ? "Bd" : "Cd", n - 1, n, sqrt(number));
        }
    }
    if (is_boson) {
        add_label(self, "vac", 0);
        put_int(self->out, "Nmax", self->dim - 1, self->err);
    }
    add_conserved(self, "conserve", self->number, "N");
    put_float(self->out, "filling", filling, self->err);
}

static void describe_electron(const standard_site *self) {
    static const char *const labels[] = {"empty", "up", "down", "full"};
    for (int64_t state = EMPTY; state <= FULL; state++) {
        double up = state == UP || state == FULL;
        double down = state >= DOWN;
        add_label(self, labels[state], state);
        add_diagonal(self, "Nu", state, up);
        add_diagonal(self, "Nd", state, down);
        add_diagonal(self, "Ntot", state, up + down);
        add_diagonal(self, "NuNd", state, up * down);
        add_diagonal(self, "dN", state, up + down - 1);
        add_diagonal(self, "Sz", state, (up - down) / 2);
        add_diagonal(self, "JWu", state, 1 - 2 * up);
        add_diagonal(self, "JWd", state, 1 - 2 * down);
    }
    add_pair(self, "Cu", "Cdu", EMPTY, UP, 1);
    add_pair(self, "Cu", "Cdu", DOWN, FULL, 1);
    add_pair(self, "Cd", "Cdd", EMPTY, DOWN, 1);
    add_pair(self, "Cd", "Cdd", UP, FULL, -1); /* it passes the up electron */
    add_spin_flip(self, UP, DOWN, 1);
    add_conserved(self, "cons_N", self->number, "N");
    add_conserved(self, "cons_Sz", self->spin, "Sz");
    put_float(self->out, "filling", 1, self->err);
}

static void describe_statistics(const standard_site *self) {
    static const char *const odd[] = {"JW", "C", "Cd", "Cu", "Cdu", "Cdd", "JWu", "JWd"};
    bool has_fermions = self->class == FERMION || self->class == ELECTRON;
    for (int64_t state = 0; state < self->dim; state++) {
        tnio_value_push(member(self, "perm"), self->err);
        tnio_value_push(member(self, "JW_exponent"), self->err);
    }
    for (int64_t state = 0; state < self->dim; state++) {
        bool is_odd = has_fermions && quanta_of(self, state) % 2;
        int64_t index = self->stored[state];
        add_diagonal(self, "Id", state, 1);
        add_diagonal(self, "JW", state, is_odd ? -1 : 1);
        tnio_value_set_int(tnio_value_at(member(self, "perm"), index), state, self->err);
        tnio_value_set_float(tnio_value_at(member(self, "JW_exponent"), index), is_odd, self->err);
    }
    for (int64_t i = 0; i < COUNT_OF(odd); i++) {
        if (tnio_value_get(member(self, "operators"), odd[i])) {
            tnio_value_set_text(tnio_value_push(member(self, "need_JW_string"), self->err), odd[i],
                                self->err);
        }
    }
    if (!has_fermions || self->number != NOT_CONSERVED) {
        put_ints(self->out, "charge_to_JW_parity",
                 tnio_symmetry_num_kinds(tnio_leg_symmetry(self->leg)),
                 (int64_t[]){has_fermions, 0}, self->err);
    }
}

tnio_status tenpy_standard_site(const char *class, const tnio_leg *leg, tnio_value *out,
                                tnio_error **err) {
    enum { MAX_DIM = 1024 }; /* placing the states is quadratic */
    int64_t stored[MAX_DIM];
    standard_site self = {
        .leg = leg, .dim = tnio_leg_dim(leg), .stored = stored, .out = out, .err = err};
    bool found = self.dim <= MAX_DIM && !class && recognise(&self);
    for (site_class i = 0; self.dim <= MAX_DIM && class && i < NUM_CLASSES; i++) {
        found |= strcmp(class, class_names[i]) == 0 && fits(&self, i);
    }
    if (!found) {
        return class ? FAIL(err, TNIO_ERR_UNSUPPORTED,
                            "no %s has the charges and the dimension of its physical leg; the "
                            "options charges, charge_scales and charge_shifts change charges",
                            class)
                     : TNIO_OK;
    }
    tnio_value_set_map(out, err);
    put_text(out, "class", class_names[self.class], err);
    put_text(out, "module", TENPY_SITE_MODULE, err);
    put_bool(out, "used_sort_charge", true, err);
    (self.class <= SPIN       ? describe_spin
     : self.class == ELECTRON ? describe_electron
                              : describe_mode)(&self);
    describe_statistics(&self);
    return tnio_error_status(*err);
}
