#include "modules/check/sample.h"

#include <math.h>

/* Labels that the kind names come on top of the usual number. */
enum { USUAL_LABELS = 12, MOST_LABELS = 32, CANDIDATES = 5000, WIDE_CANDIDATES = 2048 };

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
    bool is_new = self->count < self->wanted && !refusal(self, candidate);
    for (int64_t i = 0; is_new && i < self->count; i++) {
        is_new = !is_same(self, label_at(self, i), candidate);
    }
    if (is_new) {
        memcpy(self->labels + self->count++ * self->width, candidate,
               (size_t)self->width * sizeof *candidate);
    }
}

/* Offers labels whose integers are among the first `base` digits. */
static void search(sample *self, int64_t base, int64_t (*digit)(int64_t index)) {
    label candidate;
    for (int64_t n = 0; n < CANDIDATES && self->count < self->wanted; n++) {
        int64_t rest = n;
        for (int64_t k = 0; k < self->width; k++, rest /= base) {
            candidate[k] = digit(rest % base);
        }
        if (rest) {
            return;
        }
        offer(self, candidate);
    }
}

static int64_t natural_digit(int64_t index) {
    return index;
}

static int64_t signed_digit(int64_t index) {
    return index % 2 ? (index + 1) / 2 : -index / 2;
}

/* 0, 1, -1, 2, -2, 3, 4 and so on. */
static int64_t small_digit(int64_t index) {
    return index < 5 ? signed_digit(index) : index - 2;
}

/* Offers what the labels lead to. A fusion that fails is left for the checks to report. */
static tnio_status grow(sample *self, tnio_error **err) {
    for (int64_t last = 0; last < self->count && self->count < self->wanted; last++) {
        const int64_t *b = label_at(self, last);
        label dual;
        announce(self->target, "taking the dual of %s", NAME(b));
        self->kind->dual(self->params, b, dual);
        offer(self, dual);
        for (int64_t i = 0; i <= last && self->count < self->wanted; i++) {
            SCOPED_ARRAY(int64_t, rows);
            int64_t count = 0;
            const int64_t *a = label_at(self, i);
            announce(self->target, "fusing %s and %s", NAME(a), NAME(b));
            tnio_status status = tnio_sector_fuse(self->symmetry, a, b, &rows, &count, NULL);
            TRY_MEMORY(status != TNIO_ERR_MEMORY, err);
            for (int64_t k = 0; status == TNIO_OK && k < count; k++) {
                offer(self, rows + k * (self->width + 1));
            }
        }
    }
    return TNIO_OK;
}

static tnio_status offer_examples(sample *self, tnio_error **err) {
    for (int64_t i = 0; self->kind->example && i < MOST_LABELS; i++) {
        announce(self->target, "`example`");
        const int64_t *named = self->kind->example(self->params, i);
        if (!named) {
            break;
        }
        if (refusal(self, named)) {
            return FAULT(err, "`validate` refuses the example %s: %s", NAME(named),
                         refusal(self, named));
        }
        self->wanted = min_i64(self->wanted + 1, MOST_LABELS);
        offer(self, named);
    }
    return TNIO_OK;
}

static tnio_status collect_labels(sample *self, tnio_error **err) {
    label candidate;
    announce(self->target, "`unit`");
    TRY(tnio_sector_unit(self->symmetry, candidate, err));
    offer(self, candidate);
    if (self->count == 0) {
        return FAULT(err, "`validate` refuses the unit %s: %s; `unit` is all zeros if unset",
                     NAME(candidate), refusal(self, candidate));
    }
    TRY(offer_examples(self, err));
    search(self, self->width == 1 ? 14 : self->width <= 4 ? 4 : 2, small_digit);
    TRY(grow(self, err));
    int64_t base = (int64_t)(pow(WIDE_CANDIDATES, 1 / (double)self->width) + 1e-6);
    search(self, base, signed_digit);
    search(self, base, natural_digit);
    return grow(self, err);
}

static tnio_status visit_sample(const subject *target, const tnio_sector_kind *kind,
                                tnio_symmetry *symmetry, sample_fn visit, bool *is_telling,
                                tnio_error **err) {
    SCOPED_ARRAY(int64_t, labels);
    sample self = {.target = target,
                   .kind = kind,
                   .symmetry = symmetry,
                   .params = tnio_symmetry_params(symmetry),
                   .width = tnio_symmetry_width(symmetry),
                   .wanted = USUAL_LABELS};
    self.labels = labels = allocate_array(MOST_LABELS * self.width, sizeof *labels);
    TRY_MEMORY(labels, err);
    TRY(collect_labels(&self, err));
    *is_telling |= self.count > 1;
    return visit(&self, err);
}

tnio_status for_each_sample(const subject *self, const tnio_sector_kind *kind, sample_fn visit,
                            tnio_error **err) {
    const char *given = kind->num_params ? self->params : NULL;
    SCOPED(error, refused);
    bool has_any = false;
    bool is_telling = false;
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
            if (visit_sample(self, kind, symmetry, visit, &is_telling, err) != TNIO_OK) {
                return tnio_error_prefix(err, kind->num_params ? text.data : NULL);
            }
        }
    }
    if (has_any && !is_telling) {
        return skip_check(self, "no label but the unit was found");
    }
    return has_any ? TNIO_OK
                   : FAULT(err, "%s; give parameters that it takes %s", tnio_error_message(refused),
                           self->library ? "with --params" : "in brackets after its id");
}
