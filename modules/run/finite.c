#include "modules/run/finite.h"

#include <math.h>

#include "modules/run/spans.h"

/* ---- The search ------------------------------------------------------------------------------ */

static tnio_status search_spans(void *state, tnio_error **err) {
    (void)err;
    survey *self = state;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->spans, span); i++) {
        const span *one = (const span *)self->spans.data + i;
        self->is_spoiled[one->object] = self->is_spoiled[one->object] || is_spoiled(one);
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
    *self = (survey){.state = state, .has_networks = !has_only_arrays(state)};
    TRY_ALLOCATE(self->is_spoiled, tnio_document_num_objects(state), err);
    for (int64_t i = 0; i < tnio_document_num_objects(state); i++) {
        const tnio_chain *chain = tnio_document_chain_at(state, i);
        const tnio_tensor *tensor = NULL;
        double prefactor[2] = {0};
        if (self->has_networks && is_array(state, i)) {
            continue;
        }
        if (chain) {
            tnio_chain_scaled_prefactor(chain, &prefactor[0], &prefactor[1], NULL);
        }
        self->is_spoiled[i] = !isfinite(prefactor[0]) || !isfinite(prefactor[1]);
        for (int64_t cursor = 0; (tensor = tnio_document_next_tensor(state, i, &cursor));) {
            if (may_read) {
                TRY(search_tensor(tensor, &self->is_spoiled[i], err));
            } else {
                self->is_partial = self->is_partial || !add_spans(&self->spans, tensor, i);
            }
        }
    }
    return TNIO_OK;
}

/* Each process searches the tensors that it owns. */
static tnio_status ask_delegate(survey *self, const tnio_run_delegate *delegate, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    SCOPED_ARRAY(bool, found);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(self->state, &tensors, &count, err));
    TRY_ALLOCATE(found, count, err);
    TRY(delegate->search(delegate->user, found, err));
    for (int64_t i = 0, next = 0; i < tnio_document_num_objects(self->state); i++) {
        for (int64_t cursor = 0; tnio_document_next_tensor(self->state, i, &cursor);) {
            self->is_spoiled[i] |= found[next++];
        }
    }
    self->is_partial = false;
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
    buffer_clear(&self->spans);
}

/* ---- The verdict ----------------------------------------------------------------------------- */

static tnio_status put_shape(tnio_value *map, const char *path, const tnio_tensor *tensor,
                             tnio_error **err) {
    tnio_value *shape = put_list(map, path, err);
    for (int64_t axis = 0; axis < tnio_tensor_rank(tensor); axis++) {
        tnio_value_set_int(tnio_value_push(shape, err), tnio_leg_dim(tnio_tensor_leg(tensor, axis)),
                           err);
    }
    return tnio_error_status(*err);
}

/* A single number, or an array that has only gained rows since it had the shape `before`. */
static bool is_measurement(const tnio_tensor *tensor, const tnio_value *before) {
    int64_t rank = tnio_tensor_rank(tensor);
    bool has_grown = rank == tnio_value_count(before);
    for (int64_t axis = 0; has_grown && axis < rank; axis++) {
        int64_t gain = tnio_leg_dim(tnio_tensor_leg(tensor, axis)) -
                       tnio_value_int(tnio_value_at(before, axis));
        has_grown = axis == 0 ? gain > 0 : gain == 0;
    }
    return has_grown || rank == 0;
}

tnio_status survey_end(survey *self, const tnio_document *saved, const tnio_value *before,
                       verdict *out, tnio_error **err) {
    TRY(tnio_tasks_end(TAKE(self->tasks), err));
    if (!self->state || self->is_partial) {
        survey_clear(self);
        TRY(add_objects(self, saved, true, err));
    }
    tnio_value_new(&out->spoiled, err);
    TRY(tnio_value_new(&out->finite, err));
    for (int64_t i = 0; i < tnio_document_num_objects(self->state); i++) {
        const char *path = tnio_document_path(self->state, i);
        const tnio_tensor *tensor = tnio_document_tensor_at(self->state, i);
        const tnio_value *shape = tnio_value_get(before, path);
        bool is_plain_array = is_array(self->state, i);
        if (self->is_spoiled[i] && (!is_plain_array || (shape && !is_measurement(tensor, shape)))) {
            TRY(tnio_value_set_text(tnio_value_push(out->spoiled, err), path, err));
        } else if (!self->is_spoiled[i] && is_plain_array && !self->has_networks) {
            TRY(put_shape(out->finite, path, tensor, err));
        }
    }
    return TNIO_OK;
}

tnio_status judge_state(const tnio_document *state, verdict *out, tnio_error **err) {
    SCOPED_SURVEY(search);
    return survey_end(&search, state, NULL, out, err);
}

void verdict_clear(verdict *self) {
    tnio_value_free(TAKE(self->spoiled));
    tnio_value_free(TAKE(self->finite));
}

void describe_spoiled(const tnio_value *spoiled, buffer *out) {
    const char *first = tnio_value_text(tnio_value_at(spoiled, 0));
    int64_t others = tnio_value_count(spoiled) - 1;
    buffer_printf(out, "its state is not finite: %.200s", same_text(first, "/") ? "it" : first);
    if (others > 0) {
        buffer_printf(out, " and %" PRId64 " more", others);
    }
    buffer_printf(out, " %s an infinity or NaN", others > 0 ? "hold" : "holds");
}
