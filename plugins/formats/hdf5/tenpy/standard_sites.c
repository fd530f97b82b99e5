/* TeNPy's own Sites, described as the attributes of a site would describe them. States go by their
 * numbers in the basis. */
#include <complex.h>
#include <math.h>

#include "plugins/formats/hdf5/tenpy/saving.h"

enum { EMPTY, UP, DOWN, FULL }; /* an electron's states */
enum { NOT_CONSERVED = -1 };

typedef struct standard_site {
    tenpy_site_class class;
    const tnio_leg *leg;
    const tnio_basis *basis;
    int64_t dim;
    int64_t *stored; /* each state's index on the leg */
    tnio_value *out;
    tnio_error **err; /* checked once, at the end */
} standard_site;

/* The first charge that counts `what`. TNIO_COUNTS_OTHER stands for anything at all. */
static int64_t find_charge(const standard_site *self, int32_t what) {
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(tnio_leg_symmetry(self->leg)); i++) {
        int32_t counts = tnio_leg_charge_counts(self->leg, self->basis, i);
        if (what == TNIO_COUNTS_OTHER ? counts != TNIO_COUNTS_NOTHING : counts == what) {
            return i;
        }
    }
    return NOT_CONSERVED;
}

static int64_t modulus_of(const standard_site *self, int64_t charge) {
    return charge == NOT_CONSERVED ? 0 : tenpy_modulus(tnio_leg_symmetry(self->leg), charge);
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
        tenpy_push_entry(entries, self->stored[row], self->stored[column],
                         (double[]){creal(value), cimag(value)}, cimag(value) != 0, self->err);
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

static void add_conserved(const standard_site *self, const char *key, int32_t what,
                          const char *name) {
    int64_t modulus = modulus_of(self, find_charge(self, what));
    put_text(self->out, key, modulus == 0 ? "None" : modulus == 1 ? name : "parity", self->err);
}

static void add_spin_flip(const standard_site *self, int64_t upper, int64_t lower, double size) {
    add_pair(self, "Sp", "Sm", upper, lower, size);
    add_pair(self, "Sx", "Sx", upper, lower, size / 2);
    add_pair(self, "Sy", "Sy", upper, lower, -I * size / 2);
    if (self->class == SPIN_HALF_SITE) {
        add_pair(self, "Sigmax", "Sigmax", upper, lower, size);
        add_pair(self, "Sigmay", "Sigmay", upper, lower, -I * size);
    }
}

/* A qubit also keeps its own labels. */
static void describe_spin(const standard_site *self) {
    int64_t top = self->dim - 1;
    for (int64_t state = top; state >= 0; state--) {
        SCOPED_BUFFER(label);
        int64_t twice = top - 2 * state;
        buffer_printf(&label, "%s%lld.%d", twice < 0 ? "-" : "", llabs(twice) / 2, top % 2 ? 5 : 0);
        add_label(self, buffer_text(&label), state);
        add_diagonal(self, "Sz", state, (double)twice / 2);
        if (self->class == SPIN_HALF_SITE) {
            add_diagonal(self, "Sigmaz", state, (double)twice);
        }
        if (state > 0) {
            add_spin_flip(self, state - 1, state, sqrt((double)((top - state + 1) * state)));
        }
        if (same_text(tnio_basis_kind(self->basis), "qubit")) {
            add_label(self, h5_item(state).text, state);
        }
    }
    add_label(self, "down", top);
    add_label(self, "up", 0);
    add_conserved(self, "conserve", TNIO_COUNTS_OTHER, "Sz");
    if (self->class == SPIN_SITE) {
        put_float(self->out, "S", (double)top / 2, self->err);
    }
}

static void describe_clock(const standard_site *self) {
    bool conserves = find_charge(self, TNIO_COUNTS_OTHER) != NOT_CONSERVED;
    for (int64_t n = 0; n < self->dim; n++) {
        double complex phase = cexp(2 * M_PI * I * (double)n / (double)self->dim);
        add_label(self, h5_item(n).text, n);
        add_pair(self, "X", "Xhc", n, (n + 1) % self->dim, 1);
        add_pair(self, "Z", "Zhc", n, n, phase);
        add_entry(self, "Zhc", n, n, conj(phase));
        if (!conserves) {
            add_pair(self, "Xphc", "Xphc", n, (n + 1) % self->dim, self->dim == 2 ? 2 : 1);
            add_diagonal(self, "Zphc", n, 2 * creal(phase));
        }
    }
    add_label(self, "up", 0);
    if (self->dim % 2 == 0) {
        add_label(self, "down", self->dim / 2);
    }
    put_text(self->out, "conserve", conserves ? "Z" : "None", self->err);
    put_int(self->out, "q", self->dim, self->err);
}

static void describe_mode(const standard_site *self) {
    bool is_boson = self->class == BOSON_SITE;
    double filling = is_boson ? 0 : 0.5;
    for (int64_t n = 0; n < self->dim; n++) {
        double number = (double)n;
        add_label(self, is_boson ? h5_item(n).text : n ? "full" : "empty", n);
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
    add_conserved(self, "conserve", TNIO_COUNTS_OTHER, "N");
    put_float(self->out, "filling", filling, self->err);
}

static void describe_electron(const standard_site *self) {
    for (int64_t state = EMPTY; state < self->dim; state++) {
        double up = state == UP || state == FULL;
        double down = state >= DOWN;
        add_label(self, tnio_basis_state(self->basis, self->stored[state]), state);
        add_diagonal(self, "Nu", state, up);
        add_diagonal(self, "Nd", state, down);
        add_diagonal(self, "Ntot", state, up + down);
        add_diagonal(self, "dN", state, up + down - 1);
        add_diagonal(self, "Sz", state, (up - down) / 2);
        add_diagonal(self, "JWu", state, 1 - 2 * up);
        add_diagonal(self, "JWd", state, 1 - 2 * down);
    }
    add_pair(self, "Cu", "Cdu", EMPTY, UP, 1);
    add_pair(self, "Cd", "Cdd", EMPTY, DOWN, 1);
    if (self->class == ELECTRON_SITE) {
        add_diagonal(self, "NuNd", FULL, 1);
        add_pair(self, "Cu", "Cdu", DOWN, FULL, 1);
        add_pair(self, "Cd", "Cdd", UP, FULL, -1); /* it passes the up electron */
    }
    add_spin_flip(self, UP, DOWN, 1);
    add_conserved(self, "cons_N", TNIO_COUNTS_QUANTA, "N");
    add_conserved(self, "cons_Sz", TNIO_COUNTS_TWICE_SZ, "Sz");
    put_float(self->out, "filling", 1, self->err);
}

/* Drops operators whose entries change the charges in different ways, as Sx does with Sz. */
static void drop_forbidden_operators(const standard_site *self) {
    int64_t width = tnio_symmetry_width(tnio_leg_symmetry(self->leg));
    tnio_value *operators = member(self, "operators");
    for (int64_t i = tnio_value_count(operators); width > 0 && !*self->err && i-- > 0;) {
        const tnio_value *entries = tnio_value_at(operators, i);
        int64_t transfers[2][TNIO_MAX_LABEL_WIDTH];
        bool is_allowed = true;
        for (int64_t k = 0; is_allowed && k < tnio_value_count(entries); k++) {
            const tnio_value *entry = tnio_value_at(entries, k);
            tenpy_transfer(self->leg, tnio_value_int(tnio_value_at(entry, 0)),
                           tnio_value_int(tnio_value_at(entry, 1)), transfers[k > 0], self->err);
            is_allowed = k == 0 || tenpy_compare_charges(transfers[0], transfers[1], width) == 0;
        }
        if (!is_allowed) {
            tnio_value_remove(tnio_value_get(self->out, "hc_ops"), tnio_value_key(operators, i));
            tnio_value_remove(operators, tnio_value_key(operators, i));
        }
    }
}

/* TeNPy wants the same parities on all Sites of a chain. So a charge that counts other sites'
 * fermions is marked here too. */
static void describe_parities(const standard_site *self, bool has_fermions) {
    const tnio_symmetry *symmetry = tnio_leg_symmetry(self->leg);
    int64_t number = find_charge(self, TNIO_COUNTS_QUANTA);
    int64_t modulus = modulus_of(self, number);
    int64_t parities[TNIO_MAX_LABEL_WIDTH];
    if (has_fermions && (modulus == 0 || (modulus > 1 && modulus % 2 != 0))) {
        return;
    }
    for (int64_t i = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        bool is_others = tnio_symmetry_counts_fermions(tnio_symmetry_kind(symmetry, i)) &&
                         tnio_leg_charge_counts(self->leg, self->basis, i) == TNIO_COUNTS_NOTHING;
        parities[i] = (has_fermions && i == number) || is_others;
    }
    put_ints(self->out, "charge_to_JW_parity", tnio_symmetry_num_kinds(symmetry), parities,
             self->err);
}

static void describe_statistics(const standard_site *self) {
    static const char *const odd[] = {"JW", "C", "Cd", "Cu", "Cdu", "Cdd", "JWu", "JWd"};
    bool has_fermions = self->class >= FERMION_SITE;
    for (int64_t state = 0; state < self->dim; state++) {
        tnio_value_push(member(self, "perm"), self->err);
        tnio_value_push(member(self, "JW_exponent"), self->err);
    }
    for (int64_t state = 0; state < self->dim; state++) {
        int64_t index = self->stored[state];
        bool is_odd = has_fermions && tnio_basis_amount(self->basis, index, TNIO_COUNTS_QUANTA) % 2;
        add_diagonal(self, "Id", state, 1);
        add_diagonal(self, "JW", state, is_odd ? -1 : 1);
        tnio_value_set_int(tnio_value_at(member(self, "perm"), index),
                           self->class == SPIN_SITE ? self->dim - 1 - state : state, self->err);
        tnio_value_set_float(tnio_value_at(member(self, "JW_exponent"), index), is_odd, self->err);
    }
    for (int64_t i = 0; i < COUNT_OF(odd); i++) {
        if (tnio_value_get(member(self, "operators"), odd[i])) {
            tnio_value_set_text(tnio_value_push(member(self, "need_JW_string"), self->err), odd[i],
                                self->err);
        }
    }
    describe_parities(self, has_fermions);
}

tnio_status tenpy_standard_site(const tenpy_site_choice *choice, const tnio_leg *leg,
                                tnio_value *out, tnio_error **err) {
    int64_t dim = tnio_leg_dim(leg);
    SCOPED_ARRAY(int64_t, stored);
    TRY_ALLOCATE(stored, dim, err);
    for (int64_t index = 0; index < dim; index++) {
        stored[tnio_basis_standard_index(choice->basis, index)] = index;
    }
    standard_site self = {choice->class, leg, choice->basis, dim, stored, out, err};
    tnio_value_set_map(out, err);
    put_text(out, "class", tenpy_site_name(self.class), err);
    put_text(out, "module", TENPY_SITE_MODULE, err);
    put_bool(out, "used_sort_charge", true, err);
    static void (*const describe[])(const standard_site *self) = {
        [SPIN_HALF_SITE] = describe_spin, [SPIN_SITE] = describe_spin,
        [BOSON_SITE] = describe_mode,     [CLOCK_SITE] = describe_clock,
        [FERMION_SITE] = describe_mode,   [ELECTRON_SITE] = describe_electron,
        [HOLE_SITE] = describe_electron};
    describe[self.class](&self);
    drop_forbidden_operators(&self);
    describe_statistics(&self);
    return tnio_error_status(*err);
}
