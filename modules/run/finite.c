#include "modules/run/finite.h"

#include <math.h>

#include "modules/run/spans.h"

/* ---- The search ------------------------------------------------------------------------------ */

static tnio_status search_spans(void *state, tnio_error **err) {
    (void)err;
    survey *self = state;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->spans, span); i++) {
        const span *one = (const span *)self->spans.data + i;
        self->found[one->owner] = self->found[one->owner] || is_spoiled(one);
    }
    return TNIO_OK;
}

/* No measurement has charges or legs with a direction. */
static bool is_plain(const tnio_tensor *tensor) {
    bool plain = tensor && tnio_symmetry_num_kinds(tnio_tensor_symmetry(tensor)) == 0;
    for (int64_t axis = 0; plain && axis < tnio_tensor_rank(tensor); axis++) {
        plain = tnio_leg_direction(tnio_tensor_leg(tensor, axis)) == TNIO_NO_DIRECTION;
    }
    return plain;
}

static bool is_array(const tnio_document *state, int64_t index) {
    return is_plain(tnio_document_tensor_at(state, index)) &&
           !same_text(tnio_document_path(state, index), "/");
}

bool has_only_arrays(const tnio_document *state) {
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        if (!is_array(state, i) && tnio_document_kind(state, i) != TNIO_MPO) {
            return false;
        }
    }
    return true;
}

static tnio_status add_objects(survey *self, const tnio_document *state, bool may_read,
                               tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    *self = (survey){.state = state, .has_networks = !has_only_arrays(state)};
    TRY(tnio_document_list_tensors(state, &tensors, &count, err));
    TRY_ALLOCATE(self->is_spoiled, tnio_document_num_objects(state), err);
    TRY_ALLOCATE(self->found, count, err);
    for (int64_t i = 0; i < count; i++) {
        if (may_read) {
            census numbers = {0};
            TRY(search_tensor(tensors[i], &numbers, err));
            self->found[i] = numbers.num_spoiled > 0;
        } else {
            self->is_partial = self->is_partial || !add_spans(&self->spans, tensors[i], i);
        }
    }
    return TNIO_OK;
}

/* Each process searches the tensors that it owns. */
static tnio_status ask_delegate(survey *self, const tnio_run_delegate *delegate, tnio_error **err) {
    TRY(delegate->search(delegate->user, self->found, err));
    self->is_partial = false;
    self->is_shared = true;
    return TNIO_OK;
}

static bool has_finite_prefactor(const tnio_document *state, int64_t index) {
    const tnio_chain *chain = tnio_document_chain_at(state, index);
    double prefactor[2] = {0};
    if (chain) {
        tnio_chain_scaled_prefactor(chain, &prefactor[0], &prefactor[1], NULL);
    } else {
        tnio_network_scaled_prefactor(tnio_document_network_at(state, index), &prefactor[0],
                                      &prefactor[1], NULL);
    }
    return isfinite(prefactor[0]) && isfinite(prefactor[1]);
}

/* `*next` is the number of the object's first tensor, and then of the next object's. */
static void blame_object(survey *self, int64_t index, int64_t *next) {
    self->is_spoiled[index] = !has_finite_prefactor(self->state, index);
    for (int64_t cursor = 0; tnio_document_next_tensor(self->state, index, &cursor);) {
        self->is_spoiled[index] |= self->found[(*next)++];
    }
}

/* The first part of a spoiled network that is so. `found` starts at its first node. */
static tnio_status name_part(const tnio_network *network, const bool *found, char **out,
                             tnio_error **err) {
    SCOPED_BUFFER(text);
    for (int64_t i = 0; text.size == 0 && i < tnio_network_num_nodes(network); i++) {
        if (*found++) {
            buffer_printf(&text, "node \"%s\"", tnio_network_node_name(network, i));
        }
    }
    for (int64_t i = 0; text.size == 0 && i < tnio_network_num_edges(network); i++) {
        if (tnio_network_weights(network, i, NULL, NULL) && *found++) {
            buffer_printf(&text, "the weights of edge \"%s\"", tnio_network_edge_name(network, i));
        }
    }
    SCOPED_BUFFER(printable);
    buffer_append_printable(&printable, text.size ? buffer_text(&text) : "the prefactor");
    TRY_MEMORY(!text.failed && !printable.failed, err);
    *out = buffer_take(&printable);
    return TNIO_OK;
}

tnio_status survey_begin(survey *self, tnio_job *job, const tnio_document *state,
                         tnio_error **err) {
    static const tnio_task search = {sizeof search, search_spans, NULL, NULL};
    TRY(add_objects(self, state, false, err));
    TRY_MEMORY(!self->spans.failed, err);
    const tnio_run_delegate *delegate = job_delegate(job);
    if (delegate && delegate->search) {
        return ask_delegate(self, delegate, err);
    }
    if (self->is_partial) {
        return TNIO_OK;
    }
    int64_t size = 0;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->spans, span); i++) {
        size += ((const span *)self->spans.data)[i].size;
    }
    TRY(tnio_tasks_new(job, &self->tasks, err));
    return tnio_tasks_add(self->tasks, &search, self, size, err);
}

void survey_clear(survey *self) {
    tnio_tasks_end(TAKE(self->tasks), NULL);
    free(TAKE(self->is_spoiled));
    free(TAKE(self->found));
    buffer_clear(&self->spans);
}

/* ---- The verdict ----------------------------------------------------------------------------- */

/* An array's entry in a verdict. It `has_had` numbers that are not finite in this job. */
typedef struct condition {
    int64_t size, finite;
    bool has_had;
} condition;

static condition condition_at(const tnio_value *entry) {
    return (condition){tnio_value_int(tnio_value_at(entry, 0)),
                       tnio_value_int(tnio_value_at(entry, 1)),
                       tnio_value_int(tnio_value_at(entry, 2))};
}

/* What the judging of one state's objects shares. */
typedef struct trial {
    const survey *search;
    const standard *rules;
    const tnio_document *readable;
    bool was_finite;    /* every array of the last good state */
    bool had_no_void;   /* each of them had a finite number */
    int64_t num_arrays; /* that have an axis */
} trial;

static bool covers(const char *name, const char *path) {
    name += name[0] == '/';
    size_t length = strlen(name);
    return length == 0 || (strncmp(path + 1, name, length) == 0 &&
                           (path[length + 1] == '\0' || path[length + 1] == '/'));
}

static bool is_named(const tnio_value *names, const char *path) {
    bool is_found = false;
    for (int64_t i = 0; !is_found && i < tnio_value_count(names); i++) {
        is_found = covers(tnio_value_text(tnio_value_at(names, i)), path);
    }
    return is_found;
}

const char *find_unknown(const tnio_value *names, const tnio_document *state) {
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        const char *name = tnio_value_text(tnio_value_at(names, i));
        bool is_found = false;
        for (int64_t j = 0; !is_found && j < tnio_document_num_objects(state); j++) {
            is_found = covers(name, tnio_document_path(state, j));
        }
        if (!is_found) {
            return name;
        }
    }
    return NULL;
}

/* A state that blows up loses most of its numbers at once. A measurement gains one at a time, or
 * gains room for more. */
static bool has_blown_up(const trial *self, int64_t index, const census *found, condition then,
                         condition now) {
    const tnio_document *state = self->search->state;
    bool was_finite = then.size > 0 && then.finite == then.size;
    if (!is_array(state, index)) {
        /* Logarithms of weights may be infinite from the start. */
        return found->has_nan || was_finite || now.finite == 0;
    }
    if (self->search->has_networks ||
        tnio_tensor_rank(tnio_document_tensor_at(state, index)) == 0) {
        return false;
    }
    if (self->num_arrays == 1 && was_finite) {
        return now.finite < min_i64(then.size, now.size);
    }
    bool was_mostly_finite = 2 * then.finite > then.size;
    if (now.finite == 0) {
        return was_mostly_finite || (then.has_had && then.finite > 0);
    }
    return found->has_nan && was_mostly_finite && 2 * now.finite < min_i64(then.finite, now.size);
}

static tnio_status judge_array(const trial *self, int64_t index, bool *is_bad, verdict *out,
                               tnio_error **err) {
    const char *path = tnio_document_path(self->search->state, index);
    const tnio_tensor *tensor = tnio_document_tensor_at(self->search->state, index);
    const tnio_value *before = tnio_value_get(self->rules->arrays, path);
    census found = {0};
    if (self->search->is_spoiled[index]) {
        TRY(search_tensor(tnio_document_tensor_at(self->readable, index), &found, err));
    }
    condition then = condition_at(before);
    condition now = {.size = tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor)};
    now.finite = now.size - found.num_spoiled;
    *is_bad = found.num_spoiled > 0 && has_blown_up(self, index, &found, then, now);
    bool has_lost = before ? then.finite == then.size && now.finite < min_i64(then.size, now.size)
                           : self->was_finite || (now.finite == 0 && self->had_no_void);
    if (found.num_spoiled > 0 && has_lost && !then.has_had && tnio_tensor_rank(tensor) > 0) {
        out->doubtful = out->doubtful ? out->doubtful : strdup(path);
        TRY_MEMORY(out->doubtful, err);
    }
    now.has_had = then.has_had || (found.num_spoiled > 0 && has_lost);
    return tnio_value_set_ints(tnio_value_put(out->arrays, path, err), 3,
                               (const int64_t[]){now.size, now.finite, now.has_had}, err);
}

static trial begin_trial(const survey *search, const tnio_document *saved, const standard *rules) {
    trial self = {.search = search,
                  .rules = rules,
                  .readable = search->is_shared ? saved : search->state,
                  .was_finite = rules->arrays != NULL,
                  .had_no_void = rules->arrays != NULL};
    for (int64_t i = 0; i < tnio_value_count(rules->arrays); i++) {
        condition then = condition_at(tnio_value_at(rules->arrays, i));
        self.was_finite &= then.finite == then.size;
        self.had_no_void &= then.finite > 0 || then.size < 2;
    }
    for (int64_t i = 0; i < tnio_document_num_objects(search->state); i++) {
        self.num_arrays += tnio_tensor_rank(tnio_document_tensor_at(search->state, i)) > 0;
    }
    return self;
}

tnio_status survey_end(survey *self, const tnio_document *saved, const standard *rules,
                       verdict *out, tnio_error **err) {
    TRY(tnio_tasks_end(TAKE(self->tasks), err));
    if (!self->state || self->is_partial) {
        survey_clear(self);
        TRY(add_objects(self, saved, true, err));
    }
    tnio_value_new(&out->spoiled, err);
    TRY(tnio_value_new(&out->arrays, err));
    bool are_names_exact = rules->names && !find_unknown(rules->names, self->state);
    trial judging = begin_trial(self, saved, rules);
    for (int64_t i = 0, next = 0; i < tnio_document_num_objects(self->state); i++) {
        const char *path = tnio_document_path(self->state, i);
        const tnio_network *network = tnio_document_network_at(self->state, i);
        const bool *found = self->found + next;
        blame_object(self, i, &next);
        bool is_bad = self->is_spoiled[i];
        if (is_plain(tnio_document_tensor_at(self->state, i))) {
            TRY(judge_array(&judging, i, &is_bad, out, err));
        }
        if ((self->is_spoiled[i] && is_named(rules->names, path)) || (is_bad && !are_names_exact)) {
            if (network && tnio_value_count(out->spoiled) == 0) {
                TRY(name_part(network, found, &out->part, err));
            }
            TRY(tnio_value_set_text(tnio_value_push(out->spoiled, err), path, err));
        } else {
            out->is_excused |= is_bad;
        }
    }
    if (are_names_exact || tnio_value_count(out->spoiled) > 0) {
        free(TAKE(out->doubtful));
    }
    return TNIO_OK;
}

tnio_status judge_state(const tnio_document *state, verdict *out, tnio_error **err) {
    SCOPED_SURVEY(search);
    return survey_end(&search, state, &(standard){0}, out, err);
}

void verdict_clear(verdict *self) {
    tnio_value_free(TAKE(self->spoiled));
    free(TAKE(self->part));
    tnio_value_free(TAKE(self->arrays));
    free(TAKE(self->doubtful));
}

void describe_spoiled(const tnio_value *spoiled, const char *part, buffer *out) {
    const char *first = tnio_value_text(tnio_value_at(spoiled, 0));
    int64_t others = tnio_value_count(spoiled) - 1;
    buffer_printf(out, "its state is not finite: %.200s", same_text(first, "/") ? "it" : first);
    if (others > 0) {
        buffer_printf(out, " and %" PRId64 " more", others);
    }
    buffer_printf(out, " %s an infinity or NaN", others > 0 ? "hold" : "holds");
    if (part) {
        buffer_printf(out, ", first in %s", part);
    }
}
