/* Finds a tensor's allowed blocks.
 *
 * A block is a path: start at the dual of the flux, fuse in one sector of each leg, and arrive at
 * the unit. An Abelian path takes the legs in order. A non-Abelian one takes the out legs, which
 * builds the out tree, and then the duals of the in legs backwards, which undoes the in tree; by
 * Frobenius reciprocity each step has the multiplicity of the vertex that it undoes.
 *
 * Paths that reach one label after the same number of legs share a state, so each state is explored
 * once. The last legs are walked backwards from the unit, and the search forwards looks up where it
 * meets them, so two large legs need never be fused with each other. That counts the blocks before
 * any key is stored, and listing them then follows only steps that lead to the unit. */
#include "core/model/block_path.h"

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
    int64_t meeting;            /* the first level that is walked backwards */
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

static state *state_at(const search *self, int64_t index) {
    return (state *)self->states.data + index;
}

static const int64_t *label_of(const search *self, int64_t index) {
    return (const int64_t *)self->labels.data + index * self->width;
}

static inline int32_t *find_slot(const search *self, int64_t level, const int64_t *label) {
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
static inline tnio_status add_edge(search *self, int32_t from, int32_t target, int64_t sector,
                                   int64_t multiplicity, tnio_error **err) {
    state *source = state_at(self, from);
    int64_t blocks = target == NONE ? 1 : state_at(self, target)->blocks;
    int64_t elements = target == NONE ? 1 : state_at(self, target)->elements;
    int64_t dim = self->pattern->legs[self->axes[source->level]]->dims[sector];
    /* A state that was found backwards may prove unreachable, so it counts towards no limit. */
    bool is_reached = source->level < self->meeting;
    self->least_blocks += source->blocks > 0 && is_reached;
    if (!checked_mul(blocks, multiplicity, &blocks) ||
        !checked_add(source->blocks, blocks, &source->blocks)) {
        source->blocks = INT64_MAX;
    }
    if (is_reached && source->blocks > self->max_blocks) {
        self->least_blocks = max_i64(self->least_blocks, self->max_blocks + 1);
    }
    /* Negative stands for an overflow, which matters only if a whole path passes through here. */
    if (source->elements < 0 || elements < 0 || !checked_mul(elements, dim, &elements) ||
        !checked_mul(elements, multiplicity, &elements) ||
        !checked_add(source->elements, elements, &source->elements)) {
        source->elements = NONE;
    }
    if (self->keep_edges) {
        int64_t index = BUFFER_COUNT(&self->edges, edge);
        edge *added = index < INT32_MAX ? buffer_extend(&self->edges, sizeof *added) : NULL;
        TRY_MEMORY(added, err);
        *added = (edge){target, source->first_edge, sector, multiplicity};
        source->first_edge = (int32_t)index;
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

static tnio_status fuse(search *self, int64_t level, const int64_t *label, const int64_t *charge,
                        tnio_error **err) {
    buffer *rows = &self->outcomes[level];
    if (!self->symmetry->is_abelian) {
        return sector_fuse(self->symmetry, label, charge, rows, &self->steps_left, err);
    }
    return sector_add(self->symmetry, label, charge, rows->data, err);
}

static tnio_status explore(search *self, int32_t index, tnio_error **err);

/* Gives the state's index, or NONE if no path leads from it to the unit. */
static inline tnio_status visit(search *self, int64_t level, const int64_t *label, int32_t *found,
                                tnio_error **err) {
    int32_t index = *find_slot(self, level, label) - 1;
    if (index == NONE && level < self->meeting) {
        TRY(add_state(self, level, label, &index, err));
        TRY(explore(self, index, err));
    }
    *found = index != NONE && state_at(self, index)->blocks > 0 ? index : NONE;
    return TNIO_OK;
}

static tnio_status explore(search *self, int32_t index, tnio_error **err) {
    int64_t level = state_at(self, index)->level;
    int64_t sector = self->pattern->legs[self->axes[level]]->num_sectors;
    while (sector-- > 0 && !is_over_budget(self)) {
        TRY(fuse(self, level, label_of(self, index), self->charges[level] + sector * self->width,
                 err));
        const buffer *rows = &self->outcomes[level];
        for (int64_t at = 0; at < BUFFER_COUNT(rows, int64_t); at += self->width + 1) {
            const int64_t *row = (const int64_t *)rows->data + at;
            int32_t target = NONE;
            TRY(visit(self, level + 1, row, &target, err));
            /* A step that leads to a block is not wasted, so it adds to the steps that are left. */
            TRY(spend(self, (target == NONE ? 1 : -8) * (1 + self->width / 4), err));
            if (target != NONE) {
                TRY(add_edge(self, index, target, sector, row[self->width], err));
            }
        }
    }
    /* A dead end stays in memory, so it costs about a step for each of its bytes. */
    return spend(self, state_at(self, index)->blocks ? 0 : 48 + 8 * self->width, err);
}

/* Adds the edge into `step.target` from the state that has this label. */
static tnio_status link_back(search *self, int64_t level, const int64_t *label, edge step,
                             tnio_error **err) {
    int32_t index = *find_slot(self, level, label) - 1;
    if (index == NONE) {
        TRY(add_state(self, level, label, &index, err));
    }
    return add_edge(self, index, step.target, step.sector, step.multiplicity, err);
}

static int64_t count_sectors(const pattern *of) {
    int64_t count = 0;
    for (int64_t axis = 0; axis < of->rank; axis++) {
        count += of->legs[axis]->num_sectors;
    }
    return count;
}

/* Finds the states of a level that lead to those of the next, which are `first` up to `end`. */
static tnio_status step_back(search *self, int64_t level, int32_t first, int32_t end,
                             tnio_error **err) {
    int64_t few_states = 32 * count_sectors(self->pattern);
    for (int64_t sector = self->pattern->legs[self->axes[level]]->num_sectors; sector-- > 0;) {
        int64_t undoing[TNIO_MAX_LABEL_WIDTH];
        sector_dual(self->symmetry, self->charges[level] + sector * self->width, undoing);
        if (level == self->rank - 1) {
            edge last = {.target = NONE, .sector = sector, .multiplicity = 1};
            TRY(link_back(self, level, undoing, last, err));
        }
        for (int32_t target = first; target < end; target++) {
            TRY(fuse(self, level, label_of(self, target), undoing, err));
            const buffer *rows = &self->outcomes[level];
            for (int64_t at = 0; at < BUFFER_COUNT(rows, int64_t); at += self->width + 1) {
                const int64_t *row = (const int64_t *)rows->data + at;
                edge step = {.target = target, .sector = sector, .multiplicity = row[self->width]};
                /* It stays in memory, so past a few for each sector it costs as a dead end does. */
                bool is_many = BUFFER_COUNT(&self->states, state) > few_states;
                TRY(spend(self, is_many ? 48 + 8 * self->width : 4, err));
                TRY(link_back(self, level, row, step, err));
            }
        }
    }
    return TNIO_OK;
}

/* Where the two sides have the fewest combinations of sectors. Walking forwards wastes less, so the
 * last leg is kept unless another place is clearly better. */
static int64_t choose_meeting(const pattern *of) {
    int64_t axes[MAX_RANK];
    double before[MAX_RANK + 1] = {1};
    order_axes(of, axes);
    for (int64_t level = 0; level < of->rank; level++) {
        before[level + 1] = before[level] * (double)of->legs[axes[level]]->num_sectors;
    }
    int64_t best = of->rank - 1;
    double after = (double)of->legs[axes[best]]->num_sectors;
    double least = (before[best] + after) / 2;
    for (int64_t level = of->rank - 2; level > 0; level--) {
        after *= (double)of->legs[axes[level]]->num_sectors;
        if (before[level] + after < least) {
            least = before[level] + after;
            best = level;
        }
    }
    return best;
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
    int32_t first = 0;
    for (int64_t level = self->rank - 1; level >= self->meeting; level--) {
        int32_t end = (int32_t)BUFFER_COUNT(&self->states, state);
        TRY(step_back(self, level, first, end, err));
        first = end;
    }
    return TNIO_OK;
}

/* `key` is the next one to be finished, and holds the way to the state. Each path from there
 * finishes one, and leaves a copy of it to be the next, which is returned after the last. */
static int64_t *list_paths(const search *self, int32_t index, int64_t *key) {
    const pattern *of = self->pattern;
    const int64_t key_width = of->key_width;
    int64_t level = state_at(self, index)->level;
    int64_t axis = self->axes[level];
    int64_t label_at = self->symmetry->is_abelian ? NONE : label_position(of, level);
    int64_t multiplicity_at = self->symmetry->is_abelian ? NONE : multiplicity_position(of, level);
    if (label_at != NONE) {
        copy_integers(key + label_at, label_of(self, index), self->width);
    }
    const edge *edges = self->edges.data;
    for (int32_t e = state_at(self, index)->first_edge; e != NONE; e = edges[e].next) {
        key[axis] = edges[e].sector;
        for (int64_t vertex = 0; vertex < (multiplicity_at == NONE ? 1 : edges[e].multiplicity);
             vertex++) {
            if (multiplicity_at != NONE) {
                key[multiplicity_at] = vertex;
            }
            if (edges[e].target != NONE) {
                key = list_paths(self, edges[e].target, key);
            } else {
                copy_integers(key + key_width, key, key_width);
                key += key_width;
            }
        }
    }
    return key;
}

static tnio_status list_keys(const search *self, int32_t root, int64_t count, int64_t **keys,
                             tnio_error **err) {
    const pattern *of = self->pattern;
    *keys =
        allocate_array(min_i64(count, INT64_MAX - 1) + 1, of->key_width * (int64_t)sizeof **keys);
    TRY_MEMORY(*keys, err);
    if (!self->symmetry->is_abelian) {
        sector_unit(self->symmetry, *keys + of->rank);
    }
    if (root != NONE) {
        list_paths(self, root, *keys);
    }
    /* An Abelian path takes the legs, and the sectors of each, in the order of the keys. */
    if (!self->symmetry->is_abelian) {
        sort_rows(*keys, count, of->key_width);
    }
    return TNIO_OK;
}

static tnio_status find_paths(search *self, int32_t *root, tnio_error **err) {
    int64_t granted = self->steps_left;
    int64_t start[TNIO_MAX_LABEL_WIDTH];
    sector_dual(self->symmetry, self->pattern->flux, start);
    if (prepare(self, err) == TNIO_OK) {
        visit(self, 0, start, root, err);
    }
    if (self->pattern->allowance) {
        self->pattern->allowance->steps -= max_i64(granted - max_i64(self->steps_left, 0), 0);
    }
    return tnio_error_status(*err);
}

static tnio_status search_blocks(const pattern *self, int64_t meeting, int64_t steps,
                                 int64_t max_blocks, int64_t *num_blocks, int64_t *num_elements,
                                 int64_t **keys, tnio_error **err) {
    __attribute__((cleanup(search_clear))) search paths = {.pattern = self,
                                                           .symmetry = self->symmetry,
                                                           .width = self->symmetry->width,
                                                           .rank = self->rank,
                                                           .meeting = meeting,
                                                           .seed = hash_seed(),
                                                           .max_blocks = max_blocks,
                                                           .steps_left = steps,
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

/* Of a dense tensor that is one block, or else -1. A large network has many such. */
static int64_t count_lone_block(const pattern *self) {
    int64_t elements = self->symmetry->num_kinds == 0 ? 1 : -1;
    for (int64_t axis = 0; elements > 0 && axis < self->rank; axis++) {
        if (self->legs[axis]->num_sectors != 1 ||
            !checked_mul(elements, self->legs[axis]->dim, &elements)) {
            return -1;
        }
    }
    return elements;
}

tnio_status enumerate_blocks(const pattern *self, int64_t max_blocks, int64_t *num_blocks,
                             int64_t *num_elements, int64_t **keys, tnio_error **err) {
    if ((*num_elements = count_lone_block(self)) > 0) {
        *num_blocks = 1;
        if (keys && max_blocks >= 1) {
            TRY_ALLOCATE(*keys, self->key_width, err);
        }
        return TNIO_OK;
    }
    int64_t steps = self->symmetry->ctx->limits.max_search_steps;
    steps = self->allowance ? min_i64(max_i64(self->allowance->steps, 0), steps) : steps;
    int64_t last = self->rank - 1;
    int64_t meeting = self->rank > 2 ? choose_meeting(self) : last;
    if (meeting < last) {
        /* The choice is a guess, and going backwards may meet sums that no block has. */
        SCOPED(error, failure);
        /* Counting up to a few blocks is not worth more steps than the tensor earns. */
        int64_t earned = min_i64(max_blocks, INT32_MAX) + count_sectors(self);
        int64_t granted = keys ? steps : min_i64(steps, STEPS_EARNED * earned);
        tnio_status status = search_blocks(self, meeting, granted, max_blocks, num_blocks,
                                           num_elements, keys, &failure);
        if (status != TNIO_ERR_LIMIT && status != TNIO_ERR_OVERFLOW) {
            return pass_error(err, &failure);
        }
    }
    SCOPED(error, failure);
    tnio_status status =
        search_blocks(self, last, steps, max_blocks, num_blocks, num_elements, keys, &failure);
    /* Two large multiplets have too many outcomes, but need no fusing if the sides meet there. */
    for (meeting = last - 1; status == TNIO_ERR_LIMIT && !self->symmetry->is_abelian && meeting > 0;
         meeting--) {
        error_clear(&failure);
        status = search_blocks(self, meeting, steps / self->rank, max_blocks, num_blocks,
                               num_elements, keys, &failure);
    }
    return pass_error(err, &failure);
}
