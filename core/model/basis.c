/* The vocabulary of sites and their states (docs/reference/model.md). */
#include "core/model/basis.h"

static const struct {
    const char *name;
    int64_t dim; /* 0: any from 2 */
    const char *states[4];
} kinds[] = {[SPIN] = {.name = "spin"},
             [FERMION] = {"fermion", 2, {"empty", "full"}},
             [ELECTRON] = {"electron", 4, {"empty", "up", "down", "full"}},
             [TJ] = {"tj", 3, {"empty", "up", "down"}},
             [BOSON] = {.name = "boson"},
             [QUBIT] = {.name = "qubit", .dim = 2},
             [CLOCK] = {.name = "clock"}};

site_kind site_kind_named(const char *name) {
    site_kind kind = 0;
    while (kind < USERS_KIND && !equal_ignoring_case(kinds[kind].name, name)) {
        kind++;
    }
    return kind;
}

bool site_kind_has_dim(site_kind kind, int64_t dim) {
    return kinds[kind].dim ? dim == kinds[kind].dim : dim >= 2 && dim <= MAX_BASIS_DIM;
}

int64_t state_count(site_kind kind, int64_t dim, int64_t number, int32_t what) {
    bool has_two_flavours = kind == ELECTRON || kind == TJ;
    if (what == TNIO_COUNTS_QUANTA && kind != USERS_KIND) {
        return kind == SPIN ? dim - 1 - number : has_two_flavours ? (number + 1) / 2 : number;
    }
    if (what == TNIO_COUNTS_TWICE_SZ && kind == SPIN) {
        return dim - 1 - 2 * number;
    }
    return what == TNIO_COUNTS_TWICE_SZ && has_two_flavours ? (number == 1) - (number == 2) : 0;
}

static void append_name(site_kind kind, int64_t dim, int64_t number, buffer *out) {
    int64_t twice = state_count(kind, dim, number, TNIO_COUNTS_TWICE_SZ);
    if (kinds[kind].states[0]) {
        buffer_append_text(out, kinds[kind].states[number]);
    } else if (kind != SPIN) {
        buffer_append_integer(out, number);
    } else if (dim == 2) {
        buffer_append_text(out, number ? "down" : "up");
    } else {
        buffer_printf(out, "%s%" PRId64 "%s", twice > 0 ? "+" : "", twice % 2 ? twice : twice / 2,
                      twice % 2 ? "/2" : "");
    }
}

/* Reads "up", "down", "-1", "+3/2" or "1.5". */
static int64_t spin_number(int64_t dim, const char *name) {
    if (equal_ignoring_case(name, "up") || equal_ignoring_case(name, "down")) {
        return equal_ignoring_case(name, "up") ? 0 : dim - 1;
    }
    char *rest = NULL;
    int64_t whole = strtoll(name, &rest, 10);
    if (rest == name || whole < -dim || whole > dim) {
        return -1;
    }
    int64_t twice = 2 * whole;
    if (strcmp(rest, "/2") == 0) {
        twice = whole;
    } else if (strcmp(rest, ".5") == 0) {
        twice += *name == '-' ? -1 : 1;
    } else if (*rest && strcmp(rest, ".0") != 0) {
        return -1;
    }
    return (dim - 1 - twice) % 2 == 0 ? (dim - 1 - twice) / 2 : -1;
}

/* Out of range if there is no such state. */
static int64_t number_of(site_kind kind, int64_t dim, const char *name) {
    int64_t number = 0;
    if (kind == SPIN) {
        return spin_number(dim, name);
    }
    if (!kinds[kind].states[0]) {
        return parse_integer(name, &number) ? number : -1;
    }
    while (number < dim && !equal_ignoring_case(kinds[kind].states[number], name)) {
        number++;
    }
    return number;
}

static tnio_status allocate_basis(site_kind kind, const char *name, int64_t dim, tnio_basis **out,
                                  tnio_error **err) {
    tnio_basis *self = *out = calloc(1, sizeof *self + (size_t)dim * sizeof(basis_state));
    TRY_MEMORY(self, err);
    self->references = 1;
    self->kind = kind;
    self->dim = dim;
    buffer_append(&self->text, name, (int64_t)strlen(name) + 1);
    return TNIO_OK;
}

static void set_state(tnio_basis *self, int64_t index, int64_t number, const char *users_name) {
    self->states[index] = (basis_state){number, self->text.size};
    if (users_name && self->kind == USERS_KIND) {
        buffer_append_text(&self->text, users_name);
    } else {
        append_name(self->kind, self->dim, number, &self->text);
    }
    buffer_append(&self->text, "", 1);
}

static tnio_status hand_over(tnio_basis **self, tnio_basis **out, tnio_error **err) {
    TRY_MEMORY(!(*self)->text.failed, err);
    *out = TAKE(*self);
    return TNIO_OK;
}

tnio_status basis_numbered(site_kind kind, int64_t dim, const int64_t *numbers, tnio_basis **out,
                           tnio_error **err) {
    SCOPED(basis, self);
    TRY(allocate_basis(kind, kinds[kind].name, dim, &self, err));
    for (int64_t i = 0; i < dim; i++) {
        set_state(self, i, numbers ? numbers[i] : i, NULL);
    }
    return hand_over(&self, out, err);
}

tnio_status basis_permuted(const tnio_basis *self, const int64_t *indices, tnio_basis **out,
                           tnio_error **err) {
    SCOPED(basis, moved);
    TRY(allocate_basis(self->kind, tnio_basis_kind(self), self->dim, &moved, err));
    for (int64_t i = 0; i < self->dim; i++) {
        set_state(moved, i, self->states[indices[i]].number, tnio_basis_state(self, indices[i]));
    }
    return hand_over(&moved, out, err);
}

/* A user's states are numbered in the order of their names. */
static tnio_status number_states(site_kind kind, int64_t dim, const char *const *states,
                                 int64_t *numbers, tnio_error **err) {
    SCOPED_ARRAY(const char *, sorted);
    SCOPED_ARRAY(bool, seen);
    sorted = copy_array(states, dim, sizeof *states);
    seen = allocate_array(dim, sizeof *seen);
    TRY_MEMORY(sorted && seen, err);
    for (int64_t i = 0; i < dim; i++) {
        REQUIRE(states[i] && *states[i] && utf8_is_valid(states[i]), err,
                "state %" PRId64 " needs a name in UTF-8", i);
    }
    qsort(sorted, (size_t)dim, sizeof *sorted, by_text);
    for (int64_t i = 0; i < dim; i++) {
        const char **place = bsearch(&states[i], sorted, (size_t)dim, sizeof *sorted, by_text);
        numbers[i] = kind == USERS_KIND ? place - sorted : number_of(kind, dim, states[i]);
        REQUIRE(in_range(numbers[i], dim), err,
                "a %s site of dimension %" PRId64 " has no state \"%.40s\"", kinds[kind].name, dim,
                states[i]);
        REQUIRE(!seen[numbers[i]], err, "the state \"%.40s\" is listed twice", states[i]);
        seen[numbers[i]] = true;
    }
    return TNIO_OK;
}

tnio_status tnio_basis_new(const char *kind, int64_t dim, const char *const *states,
                           tnio_basis **out, tnio_error **err) {
    ENTER_OUT(err, out, kind);
    REQUIRE(*kind && utf8_is_valid(kind), err, "the kind of a basis is empty, or not UTF-8");

    REQUIRE(dim > 0, err, "a basis cannot have %" PRId64 " states", dim);
    site_kind known = site_kind_named(kind);
    if (dim > MAX_BASIS_DIM) {
        return FAIL(err, TNIO_ERR_LIMIT, "a basis has at most %d states", MAX_BASIS_DIM);
    }
    REQUIRE(known == USERS_KIND || site_kind_has_dim(known, dim), err,
            "no %s site has the dimension %" PRId64, kind, dim);
    if (!states) {
        return known != USERS_KIND
                   ? basis_numbered(known, dim, NULL, out, err)
                   : FAIL(err, TNIO_ERR_ARGUMENT,
                          "\"%.40s\" is none of spin, fermion, electron, tj, boson, qubit and "
                          "clock, so its states need names",
                          kind);
    }
    SCOPED(basis, self);
    SCOPED_ARRAY(int64_t, numbers);
    TRY_ALLOCATE(numbers, dim, err);
    TRY(number_states(known, dim, states, numbers, err));
    TRY(allocate_basis(known, known == USERS_KIND ? kind : kinds[known].name, dim, &self, err));
    for (int64_t i = 0; i < dim; i++) {
        set_state(self, i, numbers[i], states[i]);
    }
    return hand_over(&self, out, err);
}

tnio_basis *tnio_basis_retain(tnio_basis *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

void tnio_basis_free(tnio_basis *self) {
    if (self && drop_reference(&self->references)) {
        buffer_clear(&self->text);
        free(self);
    }
}

const char *tnio_basis_kind(const tnio_basis *self) {
    return self ? buffer_text(&self->text) : NULL;
}

int64_t tnio_basis_dim(const tnio_basis *self) {
    return self ? self->dim : 0;
}

const char *tnio_basis_state(const tnio_basis *self, int64_t index) {
    return in_range(index, tnio_basis_dim(self))
               ? buffer_text(&self->text) + self->states[index].name
               : NULL;
}

int64_t tnio_basis_standard_index(const tnio_basis *self, int64_t index) {
    return in_range(index, tnio_basis_dim(self)) ? self->states[index].number : -1;
}

int64_t tnio_basis_amount(const tnio_basis *self, int64_t index, int32_t what) {
    return in_range(index, tnio_basis_dim(self))
               ? state_count(self->kind, self->dim, self->states[index].number, what)
               : 0;
}

int32_t tnio_basis_equal(const tnio_basis *a, const tnio_basis *b) {
    return a && b ? a->text.size == b->text.size &&
                        memcmp(a->text.data, b->text.data, (size_t)a->text.size) == 0
                  : a == b;
}

void basis_append_text(const tnio_basis *self, buffer *out) {
    enum { MOST_SHOWN = 16 };
    buffer_printf(out, "%.40s (", tnio_basis_kind(self));
    for (int64_t i = 0; i < min_i64(self->dim, MOST_SHOWN); i++) {
        buffer_printf(out, "%s%.40s", i ? ", " : "", tnio_basis_state(self, i));
    }
    buffer_append_text(out, self->dim > MOST_SHOWN ? ", ...)" : ")");
}
