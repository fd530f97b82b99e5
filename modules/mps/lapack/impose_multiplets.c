/* Groups the states of a site into multiplets, by their weights alone. */
#include "modules/mps/lapack/impose.h"

/* Matching weights takes cubic time. */
enum { MOST_STATES = 256 };

typedef struct grouping {
    const imposing *task;
    local_space *space;
    int64_t dim, width, weight_width;
    int64_t *labels; /* the new one of each state */
    int64_t *heads;  /* for each state, the one that is member 0 of its multiplet */
} grouping;

static void grouping_clear(grouping *self) {
    free(self->labels);
    free(self->heads);
}

static const int64_t *weight_of(const grouping *self, int64_t state) {
    return self->space->weights + state * self->weight_width;
}

/* How many states have this weight. `*last` is one of them. */
static int64_t count_states(const grouping *self, const int64_t *weight, int64_t *last) {
    int64_t count = 0;
    for (int64_t i = 0; i < self->dim; i++) {
        if (compare_integers(weight_of(self, i), weight, self->weight_width) == 0) {
            *last = i;
            count++;
        }
    }
    return count;
}

/* The search for the largest sector that has one state's weight, and only weights of the site. */
typedef struct search {
    int64_t state;
    int64_t trial[TNIO_MAX_LABEL_WIDTH];
    int64_t size; /* of the best so far, which is in the state's label */
    bool is_tied;
} search;

static tnio_status judge_sector(const grouping *self, search *best, tnio_error **err) {
    const int64_t *weights = NULL;
    int64_t size = 0;
    TRY(tnio_coupler_weights(self->task->coupler, best->trial, &size, &weights, err));
    bool fits = size >= best->size && size <= self->dim;
    bool has_state = false;
    for (int64_t i = 0; fits && i < size; i++) {
        const int64_t *weight = weights + i * self->weight_width;
        fits = count_states(self, weight, &(int64_t){0}) > 0;
        has_state |=
            compare_integers(weight, weight_of(self, best->state), self->weight_width) == 0;
    }
    int64_t *label = self->labels + best->state * self->width;
    if (fits && has_state) {
        best->is_tied = size == best->size &&
                        (best->is_tied || compare_integers(label, best->trial, self->width) != 0);
        best->size = size;
        memcpy(label, best->trial, (size_t)self->width * sizeof *label);
    }
    return TNIO_OK;
}

/* Tries the labels of the kinds from `index` on, whose charges start at `charge`. Coupling data
 * cannot be asked which sectors have a weight. Most kinds label a sector by its highest weight, and
 * the others by a small integer. */
static tnio_status try_labels(const grouping *self, int64_t index, int64_t charge, search *best,
                              tnio_error **err) {
    const tnio_symmetry *kind = tnio_symmetry_kind(self->task->symmetry, index);
    const tnio_symmetry *subgroup = tnio_coupler_subgroup(self->task->coupler);
    if (!kind) {
        return judge_sector(self, best, err);
    }
    int64_t end = charge;
    while (end < tnio_symmetry_num_kinds(subgroup) && self->task->owners[end] == index) {
        end++;
    }
    int64_t width = tnio_symmetry_width(kind);
    int64_t start = kind_offset(subgroup, charge);
    int64_t *own = best->trial + kind_offset(self->task->symmetry, index);
    bool is_plain = tnio_symmetry_is_abelian(kind) && !tnio_symmetry_is_fermionic(kind);
    bool by_weights = is_plain || width > 1;
    int64_t count = is_plain ? 1 : by_weights ? self->dim : 2 * self->dim + 16;
    if (by_weights && kind_offset(subgroup, end) - start != width) {
        return TNIO_OK;
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t *label =
            by_weights ? weight_of(self, is_plain ? best->state : i) + start : &i;
        double size = 0;
        memcpy(own, label, (size_t)width * sizeof *own);
        if (tnio_sector_describe(kind, own, &size, NULL, NULL) == TNIO_OK &&
            size < (double)self->dim + 0.5) {
            TRY(try_labels(self, index + 1, end, best, err));
        }
    }
    return TNIO_OK;
}

static tnio_status fail_state(const grouping *self, int64_t state, const char *fault,
                              tnio_error **err) {
    SCOPED_ARRAY(char, weight);
    TRY(tnio_sector_print(tnio_coupler_subgroup(self->task->coupler), weight_of(self, state),
                          &weight, err));
    return FAIL(err, TNIO_ERR_UNSUPPORTED,
                "its multiplets are not determined, as the charges %s of its state %" PRId64 " %s",
                weight, state, fault);
}

static tnio_status place_multiplet(const grouping *self, int64_t state, tnio_error **err) {
    search best = {.state = state};
    TRY(try_labels(self, 0, 0, &best, err));
    if (best.size == 0 || best.is_tied) {
        return fail_state(self, state,
                          best.is_tied ? "fit several sectors" : "are in no whole multiplet", err);
    }
    const int64_t *label = self->labels + state * self->width;
    const int64_t *weights = NULL;
    TRY(tnio_coupler_weights(self->task->coupler, label, &best.size, &weights, err));
    for (int64_t member = 0, head = 0; member < best.size; member++) {
        int64_t at = state;
        if (best.size > 1 && (count_states(self, weights + member * self->weight_width, &at) > 1 ||
                              self->heads[at] >= 0)) {
            return fail_state(self, at, "do not tell it from another", err);
        }
        head = member ? head : at;
        self->heads[at] = head;
        self->space->states[at].member = member;
        memmove(self->labels + at * self->width, label, (size_t)self->width * sizeof *label);
    }
    return TNIO_OK;
}

/* By sector, and within one in the standard order of the basis. */
static int compare_states(const void *first, const void *second, void *context) {
    const grouping *self = context;
    const tnio_basis *basis = self->space->basis;
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    int order = tnio_sector_compare(self->task->symmetry, self->labels + a * self->width,
                                    self->labels + b * self->width);
    /* The names of a user's own states have no order that means anything. */
    if (is_built_in(basis)) {
        a = tnio_basis_number(basis, a);
        b = tnio_basis_number(basis, b);
    }
    return order ? order : (a > b) - (a < b);
}

static tnio_status keep_basis(const grouping *self, const int64_t *order, tnio_error **err) {
    const tnio_basis *old = self->space->basis;
    SCOPED_ARRAY(const char *, names);
    SCOPED(basis, basis);
    TRY_ALLOCATE(names, self->dim, err);
    for (int64_t i = 0; i < self->dim; i++) {
        names[i] = tnio_basis_state(old, order[i]);
    }
    TRY(tnio_basis_new(tnio_basis_kind(old), self->dim, names, &basis, err));
    return tnio_leg_set_basis(self->space->leg, basis, err);
}

static tnio_status build_leg(grouping *self, tnio_error **err) {
    local_state *states = self->space->states;
    SCOPED_ARRAY(int64_t, order);
    SCOPED_ARRAY(int64_t, labels);
    SCOPED_ARRAY(int64_t, dims);
    TRY_ALLOCATE(order, self->dim, err);
    TRY_ALLOCATE(labels, self->dim * self->width, err);
    TRY_ALLOCATE(dims, self->dim, err);
    int64_t count = 0;
    for (int64_t i = 0; i < self->dim; i++) {
        order[count] = i;
        count += self->heads[i] == i;
    }
    qsort_r(order, (size_t)count, sizeof *order, compare_states, self);
    int64_t last = -1;
    for (int64_t i = 0; i < count; i++) {
        const int64_t *label = self->labels + order[i] * self->width;
        last += i == 0 || compare_integers(label, labels + last * self->width, self->width) != 0;
        memcpy(labels + last * self->width, label, (size_t)self->width * sizeof *label);
        states[order[i]] = (local_state){last, dims[last]++, 0};
    }
    for (int64_t i = 0; i < self->dim; i++) {
        states[i].sector = states[self->heads[i]].sector;
        states[i].copy = states[self->heads[i]].copy;
    }
    tnio_symmetry *symmetry = self->task->symmetry;
    TRY(tnio_leg_new(symmetry, TNIO_OUT, last + 1, labels, dims, &self->space->leg, err));
    return self->space->basis && tnio_symmetry_is_abelian(symmetry) ? keep_basis(self, order, err)
                                                                    : TNIO_OK;
}

tnio_status find_multiplets(imposing *self, int64_t index, tnio_error **err) {
    __attribute__((cleanup(grouping_clear)))
    grouping work = {.task = self,
                     .space = &self->spaces[index],
                     .dim = tnio_leg_dim(old_leg(self, index)),
                     .width = tnio_symmetry_width(self->symmetry),
                     .weight_width = tnio_symmetry_width(tnio_coupler_subgroup(self->coupler))};
    if (work.dim > MOST_STATES) {
        return FAIL(err, TNIO_ERR_LIMIT, "it has %" PRId64 " states, and at most %d are grouped",
                    work.dim, MOST_STATES);
    }
    TRY_ALLOCATE(work.space->states, work.dim, err);
    TRY_ALLOCATE(work.labels, work.dim * work.width, err);
    TRY_ALLOCATE(work.heads, work.dim, err);
    for (int64_t i = 0; i < work.dim; i++) {
        work.heads[i] = -1;
    }
    for (int64_t i = 0; i < work.dim; i++) {
        if (work.heads[i] < 0) {
            TRY(place_multiplet(&work, i, err));
        }
    }
    return build_leg(&work, err);
}
