#include "core/convert/shaping.h"

tnio_status shaping_note(shaping *self, tnio_error **err, const char *format, ...) {
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s%s", self->path[1] ? self->path : "", self->path[1] ? ": " : "");
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    TRY_MEMORY(!text.failed, err);
    return self->is_trial ? TNIO_OK : tnio_job_note(self->job, text.data, err);
}

tnio_status require_plain_charges(const shaping *self, const tnio_symmetry *symmetry,
                                  const char *step, tnio_error **err) {
    return has_plain_charges(symmetry) || (symmetry->is_abelian && self->has_explicit_signs)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "%s needs %s, which would change the coefficients or signs of a %s tensor",
                      self->target, step, symmetry->name);
}

void shaping_replace(shaping *self, tnio_tensor **slot, tnio_tensor *tensor) {
    self->changed |= *slot != tensor;
    tnio_tensor_free(*slot);
    *slot = tensor;
}

tnio_status shaping_apply(shaping *self, const tensor_edit *edit, tnio_tensor **slot,
                          tnio_error **err) {
    tnio_tensor *result = NULL;
    TRY(edit_apply(edit, &result, err));
    shaping_replace(self, slot, result);
    return TNIO_OK;
}

void replace_scaled_site(shaping *self, tnio_chain *chain, int64_t index, tnio_tensor *tensor) {
    int64_t left_end = 0;
    int64_t right_start = 0;
    tnio_chain_isometries(chain, &left_end, &right_start);
    left_end = min_i64(left_end, index);
    right_start = max_i64(right_start, index + 1);
    bool claims_nothing =
        chain->boundary == TNIO_INFINITE || (left_end == 0 && right_start >= chain_length(chain));
    tnio_chain_set_form(chain,
                        claims_nothing                ? TNIO_FORM_UNKNOWN
                        : right_start == left_end + 1 ? TNIO_FORM_MIXED
                                                      : TNIO_FORM_PARTIAL,
                        left_end, right_start, NULL);
    shaping_replace(self, &chain_site(chain, index)->tensor, tensor);
}

bool has_matrix_weights(const tnio_chain *chain) {
    for (int64_t bond = 0; bond < chain_length(chain); bond++) {
        if (tnio_tensor_rank(tnio_chain_weights(chain, bond)) == 2) {
            return true;
        }
    }
    return false;
}

bool has_telling_names(const tnio_chain *chain) {
    const tnio_value *names[TNIO_EXTRA + 1] = {NULL};
    bool differ = false;
    for (int64_t i = 0; i < chain_length(chain); i++) {
        const site *at = chain_site(chain, i);
        for (int64_t axis = 0; axis < at->tensor->pattern->rank; axis++) {
            const tnio_value *name = &at->tensor->pattern->legs[axis]->name;
            const tnio_value **first = &names[at->roles[axis]];
            *first = *first ? *first : name;
            differ |= !tnio_value_equal(*first, name);
        }
    }
    return differ;
}

tnio_status clear_attributes(const shaping *self, tnio_value *attributes, bool *had_any,
                             tnio_error **err) {
    SCOPED(value, kept);
    *had_any |= tnio_attributes_matter(self->job->ctx, attributes, NULL) != 0;
    TRY(tnio_value_new(&kept, err));
    TRY(tnio_value_set_map(kept, err));
    for (int64_t i = 0; tnio_value_key(attributes, i); i++) {
        const char *key = tnio_value_key(attributes, i);
        const tnio_attribute *reader = NULL;
        TRY(registry_find_if_any(self->job->ctx, TNIO_ATTRIBUTE_INTERFACE, key,
                                 (const void **)&reader, err));
        const char *name = reader ? reader->lasting_key : NULL;
        const tnio_value *lasting =
            name ? tnio_value_get(tnio_value_at(attributes, i), name) : NULL;
        if (lasting) {
            TRY(put_copy(tnio_value_put(kept, key, err), name, lasting, err));
        }
    }
    return tnio_value_set_copy(attributes, kept, err);
}

tnio_status shaping_call(const shaping *self, const char *id, tnio_chain *chain, tnio_chain **out,
                         tnio_error **err) {
    const tnio_step *step = NULL;
    SCOPED(chain, result);
    TRY(registry_find_id(self->job->ctx, TNIO_STEP_INTERFACE, id, (const void **)&step, err));
    tnio_status status = step->apply(self->job, chain, &result, err);
    if (status != TNIO_OK) {
        return FAIL(err, status, "the step %s failed", id);
    }
    if (!result) {
        return FAIL(err, TNIO_ERR_PLUGIN, "the step %s gave no chain", id);
    }
    if (result->kind != chain->kind || chain_length(result) != chain_length(chain)) {
        return FAIL(err, TNIO_ERR_PLUGIN, "the step %s gave another kind or length of chain", id);
    }
    *out = TAKE(result);
    return TNIO_OK;
}

tnio_status shaping_call_flagged(const shaping *self, uint32_t flag, const char *does,
                                 tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    SCOPED(value, steps);
    TRY(registry_list(self->job->ctx, TNIO_STEP_INTERFACE, &steps, err));
    for (int64_t i = 0; i < tnio_value_count(steps); i++) {
        if (int_member(tnio_value_at(steps, i), "flags") & flag) {
            return shaping_call(self, tnio_value_key(steps, i), chain, out, err);
        }
    }
    SCOPED_BUFFER(searched);
    registry_explain_search(self->job->ctx, &searched);
    return FAIL(err, TNIO_ERR_PLUGIN, "no installed plugin has a step that %s (%s)", does,
                buffer_text(&searched));
}
