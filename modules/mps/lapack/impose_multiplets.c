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
    int64_t most; /* members */
    int64_t size; /* of the best so far */
    int64_t label[TNIO_MAX_LABEL_WIDTH];
    bool is_tied;
    int64_t rival[TNIO_MAX_LABEL_WIDTH];
} search;

static tnio_status judge_sector(const grouping *self, search *best, tnio_error **err) {
    const int64_t *weights = NULL;
    int64_t size = 0;
    TRY(tnio_coupler_weights(self->task->coupler, best->trial, &size, &weights, err));
    bool fits = size >= best->size && size <= best->most;
    bool has_state = false;
    for (int64_t i = 0; fits && i < size; i++) {
        const int64_t *weight = weights + i * self->weight_width;
        fits = count_states(self, weight, &(int64_t){0}) > 0;
        has_state |=
            compare_integers(weight, weight_of(self, best->state), self->weight_width) == 0;
    }
    if (fits && has_state && size > best->size) {
        best->is_tied = false;
        best->size = size;
        memcpy(best->label, best->trial, (size_t)self->width * sizeof *best->label);
    } else if (fits && has_state && compare_integers(best->label, best->trial, self->width) != 0) {
        best->is_tied = true;
        memcpy(best->rival, best->trial, (size_t)self->width * sizeof *best->rival);
    }
    return TNIO_OK;
}

/* Tries the labels of the kinds from `index` on, whose charges start at `charge`. Coupling data
 * cannot be asked which sectors have a weight. Most kinds label a sector by its highest weight, and
 * the others by a small integer of either sign. */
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
    int64_t start = label_start(subgroup, charge);
    int64_t *own = best->trial + label_start(self->task->symmetry, index);
    int64_t reach = width == 1 && !is_plain(kind) ? 2 * self->dim + 16 : 0;
    int64_t num_weights = label_start(subgroup, end) - start != width ? 0
                          : is_plain(kind)                            ? 1
                                                                      : self->dim;
    for (int64_t i = 0; i < 2 * reach + num_weights; i++) {
        int64_t small = i % 2 ? -1 - i / 2 : i / 2;
        const int64_t *label =
            i < 2 * reach ? &small
                          : weight_of(self, is_plain(kind) ? best->state : i - 2 * reach) + start;
        if (i >= 2 * reach && *label >= -reach && *label < reach) {
            continue;
        }
        double size = 0;
        memcpy(own, label, (size_t)width * sizeof *own);
        if (tnio_sector_describe(kind, own, &size, NULL, NULL) == TNIO_OK &&
            size < (double)best->most + 0.5) {
            TRY(try_labels(self, index + 1, end, best, err));
        }
    }
    return TNIO_OK;
}

static tnio_status find_sector(const grouping *self, search *best, tnio_error **err) {
    const buffer *listed = &self->task->sectors;
    for (int64_t at = 0; at < BUFFER_COUNT(listed, int64_t); at += self->width) {
        memcpy(best->trial, (const int64_t *)listed->data + at,
               (size_t)self->width * sizeof *best->trial);
        TRY(judge_sector(self, best, err));
    }
    return listed->size ? TNIO_OK : try_labels(self, 0, 0, best, err);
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

static tnio_status fail_tied(const grouping *self, const search *best, tnio_error **err) {
    SCOPED_ARRAY(char, first);
    SCOPED_ARRAY(char, second);
    SCOPED_BUFFER(fault);
    TRY(tnio_sector_print(self->task->symmetry, best->label, &first, err));
    TRY(tnio_sector_print(self->task->symmetry, best->rival, &second, err));
    TRY_MEMORY(buffer_printf(&fault, "fit several sectors, such as %s and %s; %s", first, second,
                             self->task->sectors.size
                                 ? "the option multiplets must list only one of them"
                                 : "list the sites' sectors with the option multiplets"),
               err);
    return fail_state(self, best->state, fault.data, err);
}

/* A finite group's doublet may have the weights of two singlets. A Lie group's never has. */
static tnio_status check_split(const grouping *self, int64_t head, int64_t size, tnio_error **err) {
    bool may_split = size > 1;
    for (int64_t i = 0; may_split && i < self->dim; i++) {
        if (self->heads[i] == head) {
            search smaller = {.state = i, .most = size - 1};
            TRY(find_sector(self, &smaller, err));
            may_split = smaller.size > 0;
        }
    }
    self->space->may_split |= may_split;
    return TNIO_OK;
}

static tnio_status place_multiplet(const grouping *self, int64_t state, tnio_error **err) {
    search best = {.state = state, .most = self->dim};
    TRY(find_sector(self, &best, err));
    if (best.size == 0) {
        return fail_state(self, state,
                          self->task->sectors.size
                              ? "are in no whole multiplet that the option multiplets lists"
                              : "are in no whole multiplet",
                          err);
    }
    if (best.is_tied) {
        return fail_tied(self, &best, err);
    }
    const int64_t *label = best.label;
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
        memcpy(self->labels + at * self->width, label, (size_t)self->width * sizeof *label);
    }
    return check_split(self, self->heads[state], best.size, err);
}

/* By sector. Within one, fermions have the standard order, which is all that a restriction or tenet
 * has to go by, and other states keep theirs. */
static int compare_states(const void *first, const void *second, void *context) {
    const grouping *self = context;
    const tnio_basis *basis = self->space->basis;
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    int order = tnio_sector_compare(self->task->symmetry, self->labels + a * self->width,
                                    self->labels + b * self->width);
    if (holds_fermions(basis)) {
        a = tnio_basis_standard_index(basis, a);
        b = tnio_basis_standard_index(basis, b);
    }
    return order ? order : (a > b) - (a < b);
}

/* Moves only the states that share a sector, of which a site of fermions has at most four. */
static void order_ties(grouping *self, int64_t *order, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        for (int64_t k = i + 1; k < count; k++) {
            int64_t first = order[i];
            if (compare_integers(self->labels + first * self->width,
                                 self->labels + order[k] * self->width, self->width) == 0 &&
                compare_states(&first, &order[k], self) > 0) {
                order[i] = order[k];
                order[k] = first;
            }
        }
    }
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
    if (!is_plain(self->task->symmetry)) {
        qsort_r(order, (size_t)count, sizeof *order, compare_states, self);
    } else if (holds_fermions(self->space->basis)) {
        order_ties(self, order, count);
    }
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
