#include "modules/check/sample.h"

enum { MOST_LABELS = 12, CANDIDATES = 5000 };

name name_of(const sample *self, const int64_t *of) {
    SCOPED_BUFFER(text);
    name result;
    for (int64_t i = 0; i < self->width; i++) {
        buffer_printf(&text, "%s%" PRId64, i ? "," : "", of[i]);
    }
    (void)snprintf(result.text, sizeof result.text, "[%s]", buffer_text(&text));
    return result;
}

static void offer(sample *self, const int64_t *candidate) {
    announce(self->target, "validating %s", NAME(candidate));
    bool is_new = self->count < MOST_LABELS && !refusal(self, candidate);
    for (int64_t i = 0; is_new && i < self->count; i++) {
        is_new = !is_same(self, label_at(self, i), candidate);
    }
    if (is_new) {
        memcpy(self->labels + self->count++ * self->width, candidate,
               (size_t)self->width * sizeof *candidate);
    }
}

static tnio_status collect_labels(sample *self, tnio_error **err) {
    static const int64_t digits[] = {0, 1, -1, 2, -2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    int64_t base = self->width == 1 ? COUNT_OF(digits) : self->width <= 4 ? 4 : 2;
    label candidate;
    announce(self->target, "`unit`");
    TRY(tnio_sector_unit(self->symmetry, candidate, err));
    offer(self, candidate);
    if (self->count == 0) {
        return FAULT(err, "`validate` refuses the unit %s: %s; `unit` is all zeros if unset",
                     NAME(candidate), refusal(self, candidate));
    }
    for (int64_t n = 0; n < CANDIDATES && self->count < MOST_LABELS; n++) {
        for (int64_t k = 0, rest = n; k < self->width; k++, rest /= base) {
            candidate[k] = digits[rest % base];
        }
        offer(self, candidate);
    }
    return TNIO_OK;
}

static tnio_status visit_sample(const subject *target, const tnio_sector_kind *kind,
                                tnio_symmetry *symmetry, sample_fn visit, tnio_error **err) {
    SCOPED_ARRAY(int64_t, labels);
    sample self = {.target = target,
                   .kind = kind,
                   .symmetry = symmetry,
                   .params = tnio_symmetry_params(symmetry),
                   .width = tnio_symmetry_width(symmetry)};
    self.labels = labels = allocate_array(MOST_LABELS * self.width, sizeof *labels);
    TRY_MEMORY(labels, err);
    TRY(collect_labels(&self, err));
    return visit(&self, err);
}

tnio_status for_each_sample(const subject *self, const tnio_sector_kind *kind, sample_fn visit,
                            tnio_error **err) {
    const char *given = kind->num_params ? self->params : NULL;
    SCOPED(error, refused);
    bool has_any = false;
    for (int64_t first = 2; first <= (given || !kind->num_params ? 2 : 4); first++) {
        SCOPED_BUFFER(text);
        SCOPED(symmetry, symmetry);
        buffer_printf(&text, "%s%s%s", kind->id, kind->num_params ? "(" : "", given ? given : "");
        for (int64_t i = 0; !given && i < kind->num_params; i++) {
            buffer_printf(&text, "%s%" PRId64, i ? "," : "", first + i);
        }
        TRY_MEMORY(buffer_append_text(&text, kind->num_params ? ")" : ""), err);
        announce(self, "`configure` for %s", buffer_text(&text));
        tnio_error_free(TAKE(refused));
        tnio_status status = tnio_symmetry_parse(self->ctx, text.data, &symmetry, &refused);
        TRY_MEMORY(status != TNIO_ERR_MEMORY, err);
        if (status == TNIO_OK) {
            has_any = true;
            if (visit_sample(self, kind, symmetry, visit, err) != TNIO_OK) {
                return tnio_error_prefix(err, kind->num_params ? text.data : NULL);
            }
        }
    }
    return has_any ? TNIO_OK
                   : FAULT(err, "%s; give parameters that it takes %s", tnio_error_message(refused),
                           self->library ? "with --params" : "in brackets after its id");
}
