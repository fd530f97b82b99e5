/* Finds a tensor's allowed blocks.
 *
 * A block is a path: start at the dual of the flux, fuse in one sector of each leg, and arrive at
 * the unit. An Abelian path takes the legs in order. A non-Abelian one takes the out legs, which
 * builds the out tree, and then the duals of the in legs backwards, which undoes the in tree; by
 * Frobenius reciprocity each step has the multiplicity of the vertex that it undoes.
 *
 * Paths that reach one label after the same number of legs share a state, so each state is explored
 * once, and the last leg is looked up. That counts the blocks before any key is stored, and listing
 * them then follows only steps that lead to the unit. */
#include "core/model/pattern.h"

enum { NONE = -1 };

typedef struct state {
    int32_t level;
    int32_t first_edge;
    int64_t blocks, elements; /* on all paths from here */
} state;

typedef struct edge {
    int32_t target, next;
    int64_t sector, multiplicity;
} edge;

typedef struct search {
    const pattern *pattern;
    const tnio_symmetry *symmetry;
    int64_t width, rank;
    int64_t axes[MAX_RANK];     /* the leg of each level */
    int64_t *charges[MAX_RANK]; /* and the charges of its sectors */
    buffer outcomes[MAX_RANK];  /* of the fusion under way at each level */
    buffer states, labels, edges;
    int32_t *slots; /* a hash table of states, each plus 1 */
    int64_t num_slots;
    uint64_t seed;
    int64_t max_blocks, steps_left;
    bool keep_edges;
    int64_t least_blocks; /* every branching adds a path */
} search;

static void search_clear(search *self) {
    for (int64_t level = 0; level < self->rank; level++) {
        free(self->charges[level]);
        buffer_clear(&self->outcomes[level]);
    }
    buffer_clear(&self->states);
    buffer_clear(&self->labels);
    buffer_clear(&self->edges);
    free(self->slots);
}

static void order_axes(const pattern *of, int64_t *axes) {
    int64_t front = 0;
    int64_t back = of->rank;
    for (int64_t axis = 0; axis < of->rank; axis++) {
        bool forward = of->symmetry->is_abelian || of->legs[axis]->direction == TNIO_OUT;
        axes[forward ? front++ : --back] = axis;
    }
}

/* Where a non-Abelian key has the label that its path reaches after `level` legs, and the
 * multiplicity index of that level's step. NONE for those that follow from the rest. */
static int64_t label_position(const pattern *of, int64_t level) {
    int64_t width = of->symmetry->width;
    const int64_t *starts = of->key_starts;
    if (level == of->num_out) {
        return starts[TNIO_KEY_COUPLED];
    }
    if (level < of->num_out) {
        return level < 2 ? NONE : starts[TNIO_KEY_OUT_LABELS] + (level - 2) * width;
    }
    int64_t remaining = of->rank - level;
    return remaining < 2 ? NONE : starts[TNIO_KEY_IN_LABELS] + (remaining - 2) * width;
}

static int64_t multiplicity_position(const pattern *of, int64_t level) {
    if (level < of->num_out) {
        return level < 1 ? NONE : of->key_starts[TNIO_KEY_OUT_MULTIPLICITIES] + level - 1;
    }
    int64_t remaining = of->rank - level;
    return remaining < 2 ? NONE : of->key_starts[TNIO_KEY_IN_MULTIPLICITIES] + remaining - 2;
}

static state *state_at(const search *self, int64_t index) {
    return (state *)self->states.data + index;
}

static const int64_t *label_of(const search *self, int64_t index) {
    return (const int64_t *)self->labels.data + index * self->width;
}

static int32_t *find_slot(const search *self, int64_t level, const int64_t *label) {
    uint64_t hash = mix_hash(self->seed, (uint64_t)level);
    for (int64_t i = 0; i < self->width; i++) {
        hash = mix_hash(hash, (uint64_t)label[i]);
    }
    for (;; hash++) {
        int32_t *slot = &self->slots[hash & (uint64_t)(self->num_slots - 1)];
        if (*slot == 0 || (state_at(self, *slot - 1)->level == level &&
                           compare_integers(label_of(self, *slot - 1), label, self->width) == 0)) {
            return slot;
        }
    }
}

static tnio_status grow_slots(search *self, tnio_error **err) {
    free(self->slots);
    self->num_slots = max_i64(64, 2 * self->num_slots);
    self->slots =
        self->num_slots > INT32_MAX ? NULL : allocate_array(self->num_slots, sizeof(int32_t));
    TRY_MEMORY(self->slots, err);
    for (int32_t i = 0; i < BUFFER_COUNT(&self->states, state); i++) {
        *find_slot(self, state_at(self, i)->level, label_of(self, i)) = i + 1;
    }
    return TNIO_OK;
}

static tnio_status add_state(search *self, int64_t level, const int64_t *label, int32_t *index,
                             tnio_error **err) {
    *index = (int32_t)BUFFER_COUNT(&self->states, state);
    if (2 * (int64_t)*index >= self->num_slots) {
        TRY(grow_slots(self, err));
    }
    if (!buffer_append(&self->states, &(state){(int32_t)level, NONE, 0, 0}, sizeof(state)) ||
        !buffer_append(&self->labels, label, self->width * (int64_t)sizeof *label)) {
        return FAIL_MEMORY(err);
    }
    *find_slot(self, level, label) = *index + 1;
    return TNIO_OK;
}

/* Adds an edge at the front of a state's list. `target` is NONE on the last leg. */
static tnio_status add_edge(search *self, int32_t from, edge step, tnio_error **err) {
    state *source = state_at(self, from);
    state rest =
        step.target == NONE ? (state){.blocks = 1, .elements = 1} : *state_at(self, step.target);
    int64_t dim = self->pattern->legs[self->axes[source->level]]->dims[step.sector];
    self->least_blocks += source->blocks > 0 && step.target != NONE;
    if (!checked_mul(rest.blocks, step.multiplicity, &rest.blocks) ||
        !checked_add(source->blocks, rest.blocks, &source->blocks)) {
        source->blocks = INT64_MAX;
    }
    /* A state before the last leg may prove unreachable, so only earlier ones count towards the
     * limit. */
    if (step.target != NONE && source->blocks > self->max_blocks) {
        self->least_blocks = max_i64(self->least_blocks, self->max_blocks + 1);
    }
    /* Negative stands for an overflow, which matters only if a whole path passes through here. */
    if (source->elements < 0 || rest.elements < 0 ||
        !checked_mul(rest.elements, dim, &rest.elements) ||
        !checked_mul(rest.elements, step.multiplicity, &rest.elements) ||
        !checked_add(source->elements, rest.elements, &source->elements)) {
        source->elements = NONE;
    }
    if (self->keep_edges) {
        int64_t index = BUFFER_COUNT(&self->edges, edge);
        step.next = source->first_edge;
        source->first_edge = (int32_t)index;
        TRY_MEMORY(index < INT32_MAX && buffer_append(&self->edges, &step, sizeof step), err);
    }
    return TNIO_OK;
}

static tnio_status spend(search *self, int64_t steps, tnio_error **err) {
    self->steps_left -= steps;
    return self->steps_left >= 0 ? TNIO_OK : fail_search_limit(self->symmetry->ctx, err);
}

static bool is_over_budget(const search *self) {
    return self->least_blocks > self->max_blocks;
}

static tnio_status fuse(search *self, int64_t level, const int64_t *label, int64_t sector,
                        tnio_error **err) {
    const int64_t *charge = self->charges[level] + sector * self->width;
    buffer *rows = &self->outcomes[level];
    if (!self->symmetry->is_abelian) {
        return sector_fuse(self->symmetry, label, charge, rows, &self->steps_left, err);
    }
    return sector_add(self->symmetry, label, charge, rows->data, err);
}

/* Gives the state's index, or NONE if no path leads from it to the unit. */
static tnio_status explore(search *self, int64_t level, const int64_t *label, int32_t *found,
                           tnio_error **err) {
    int32_t index = *find_slot(self, level, label) - 1;
    if (index == NONE && level < self->rank - 1) {
        TRY(add_state(self, level, label, &index, err));
        int64_t sector = self->pattern->legs[self->axes[level]]->num_sectors;
        while (sector-- > 0 && !is_over_budget(self)) {
            TRY(fuse(self, level, label, sector, err));
            const buffer *rows = &self->outcomes[level];
            for (int64_t at = 0; at < BUFFER_COUNT(rows, int64_t); at += self->width + 1) {
                const int64_t *row = (const int64_t *)rows->data + at;
                edge step = {.sector = sector, .multiplicity = row[self->width]};
                TRY(explore(self, level + 1, row, &step.target, err));
                /* A step that leads to a block is not wasted, so it adds to the steps that are
                 * left. */
                TRY(spend(self, (step.target == NONE ? 1 : -8) * (1 + self->width / 4), err));
                if (step.target != NONE) {
                    TRY(add_edge(self, index, step, err));
                }
            }
        }
        /* A dead end stays in memory, so it costs about a step for each of its bytes. */
        TRY(spend(self, state_at(self, index)->blocks ? 0 : 48 + 8 * self->width, err));
    }
    *found = index != NONE && state_at(self, index)->blocks > 0 ? index : NONE;
    return TNIO_OK;
}

static tnio_status prepare(search *self, tnio_error **err) {
    order_axes(self->pattern, self->axes);
    TRY(grow_slots(self, err));
    for (int64_t level = 0; level < self->rank; level++) {
        const tnio_leg *leg = self->pattern->legs[self->axes[level]];
        self->charges[level] = allocate_array(leg->num_sectors * self->width, sizeof(int64_t));
        int64_t *row =
            buffer_extend(&self->outcomes[level], (self->width + 1) * (int64_t)sizeof *row);
        TRY_MEMORY(self->charges[level] && row, err);
        row[self->width] = 1;
        for (int64_t sector = 0; sector < leg->num_sectors; sector++) {
            leg_charge(leg, sector, self->charges[level] + sector * self->width);
        }
    }
    int64_t last = self->rank - 1;
    for (int64_t sector = self->pattern->legs[self->axes[last]]->num_sectors - 1; sector >= 0;
         sector--) {
        int64_t needed[TNIO_MAX_LABEL_WIDTH];
        sector_dual(self->symmetry, self->charges[last] + sector * self->width, needed);
        int32_t index = *find_slot(self, last, needed) - 1;
        if (index == NONE) {
            TRY(add_state(self, last, needed, &index, err));
        }
        TRY(add_edge(self, index, (edge){.target = NONE, .sector = sector, .multiplicity = 1},
                     err));
    }
    return TNIO_OK;
}

/* Appends the key of each path from a state. `key` holds the way to it. */
static void list_paths(const search *self, int32_t index, int64_t *key, int64_t **next_key) {
    const pattern *of = self->pattern;
    if (index == NONE) {
        copy_integers(*next_key, key, of->key_width);
        *next_key += of->key_width;
        return;
    }
    int64_t level = state_at(self, index)->level;
    int64_t label_at = self->symmetry->is_abelian ? NONE : label_position(of, level);
    int64_t multiplicity_at = self->symmetry->is_abelian ? NONE : multiplicity_position(of, level);
    if (label_at != NONE) {
        copy_integers(key + label_at, label_of(self, index), self->width);
    }
    const edge *edges = self->edges.data;
    for (int32_t e = state_at(self, index)->first_edge; e != NONE; e = edges[e].next) {
        key[self->axes[level]] = edges[e].sector;
        for (int64_t vertex = 0; vertex < (multiplicity_at == NONE ? 1 : edges[e].multiplicity);
             vertex++) {
            if (multiplicity_at != NONE) {
                key[multiplicity_at] = vertex;
            }
            list_paths(self, edges[e].target, key, next_key);
        }
    }
}

static tnio_status list_keys(const search *self, int32_t root, int64_t count, int64_t **keys,
                             tnio_error **err) {
    const pattern *of = self->pattern;
    SCOPED_ARRAY(int64_t, key);
    key = allocate_array(of->key_width, sizeof *key);
    *keys = allocate_array(count, of->key_width * (int64_t)sizeof *key);
    TRY_MEMORY(key && *keys, err);
    if (!self->symmetry->is_abelian) {
        sector_unit(self->symmetry, key + of->rank);
    }
    if (count > 0) {
        list_paths(self, root, key, &(int64_t *){*keys});
    }
    sort_rows(*keys, count, of->key_width);
    return TNIO_OK;
}

static tnio_status find_paths(search *self, int32_t *root, tnio_error **err) {
    allowance *shared = self->pattern->allowance;
    int64_t limit = self->symmetry->ctx->limits.max_search_steps;
    int64_t granted = shared ? min_i64(max_i64(shared->steps, 0), limit) : limit;
    self->steps_left = granted;
    int64_t start[TNIO_MAX_LABEL_WIDTH];
    sector_dual(self->symmetry, self->pattern->flux, start);
    TRY(prepare(self, err));
    tnio_status status = explore(self, 0, start, root, err);
    if (shared) {
        shared->steps -= max_i64(granted - max_i64(self->steps_left, 0), 0);
    }
    return status;
}

tnio_status enumerate_blocks(const pattern *self, int64_t max_blocks, int64_t *num_blocks,
                             int64_t *num_elements, int64_t **keys, tnio_error **err) {
    __attribute__((cleanup(search_clear))) search paths = {.pattern = self,
                                                           .symmetry = self->symmetry,
                                                           .width = self->symmetry->width,
                                                           .rank = self->rank,
                                                           .seed = hash_seed(),
                                                           .max_blocks = max_blocks,
                                                           .keep_edges = keys != NULL};
    int32_t root = NONE;
    *num_blocks = *num_elements = self->rank == 0 && sector_is_unit(self->symmetry, self->flux);
    if (self->rank > 0) {
        TRY(find_paths(&paths, &root, err));
    }
    if (root != NONE) {
        *num_blocks = max_i64(state_at(&paths, root)->blocks, paths.least_blocks);
        *num_elements = state_at(&paths, root)->elements;
    }
    if (*num_blocks > max_blocks) {
        return TNIO_OK;
    }
    if (*num_elements < 0) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "the extents of its blocks overflow 64 bits");
    }
    return keys ? list_keys(&paths, root, *num_blocks, keys, err) : TNIO_OK;
}

static tnio_status check_conserved(const pattern *self, const int64_t *key, tnio_error **err) {
    int64_t sums[2][TNIO_MAX_LABEL_WIDTH];
    int64_t charge[TNIO_MAX_LABEL_WIDTH];
    sector_dual(self->symmetry, self->flux, sums[0]);
    for (int64_t axis = 0; axis < self->rank; axis++) {
        leg_charge(self->legs[axis], key[axis], charge);
        TRY(sector_add(self->symmetry, sums[axis % 2], charge, sums[(axis + 1) % 2], err));
    }
    return sector_is_unit(self->symmetry, sums[self->rank % 2])
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_ARGUMENT, "its charges do not add up to the flux");
}

static int64_t multiplicity_of(const buffer *rows, const int64_t *label, int64_t width) {
    for (int64_t at = 0; at < BUFFER_COUNT(rows, int64_t); at += width + 1) {
        const int64_t *row = (const int64_t *)rows->data + at;
        if (compare_integers(row, label, width) == 0) {
            return row[width];
        }
    }
    return 0;
}

static tnio_status check_trees(const pattern *self, const int64_t *key, tnio_error **err) {
    const tnio_symmetry *symmetry = self->symmetry;
    int64_t axes[MAX_RANK];
    int64_t from[TNIO_MAX_LABEL_WIDTH];
    int64_t to[TNIO_MAX_LABEL_WIDTH];
    int64_t charge[TNIO_MAX_LABEL_WIDTH];
    SCOPED_BUFFER(rows);
    order_axes(self, axes);
    sector_unit(symmetry, from);
    bool has_both_trees = self->num_out > 0 && self->num_out < self->rank;
    bool valid = has_both_trees || compare_integers(key + self->rank, from, symmetry->width) == 0;
    for (int64_t level = 0; valid && level < self->rank; level++) {
        int64_t label_at = label_position(self, level + 1);
        int64_t multiplicity_at = multiplicity_position(self, level);
        leg_charge(self->legs[axes[level]], key[axes[level]], charge);
        if (level + 1 == self->rank) {
            sector_unit(symmetry, to);
        } else if (label_at != NONE || level < self->num_out) {
            copy_integers(to, label_at != NONE ? key + label_at : charge, symmetry->width);
        } else {
            int64_t last[TNIO_MAX_LABEL_WIDTH];
            leg_charge(self->legs[axes[level + 1]], key[axes[level + 1]], last);
            sector_dual(symmetry, last, to);
        }
        TRY(sector_fuse(symmetry, from, charge, &rows, &(int64_t){INT64_MAX}, err));
        valid = in_range(multiplicity_at == NONE ? 0 : key[multiplicity_at],
                         multiplicity_of(&rows, to, symmetry->width));
        copy_integers(from, to, symmetry->width);
    }
    return valid ? TNIO_OK
                 : FAIL(err, TNIO_ERR_ARGUMENT, "its fusion trees break the rules of %s",
                        symmetry->name);
}

tnio_status check_block_allowed(const pattern *self, const int64_t *key, tnio_error **err) {
    return self->symmetry->is_abelian ? check_conserved(self, key, err)
                                      : check_trees(self, key, err);
}
