/* The axioms of a sector kind, on its smallest labels. */
#include <math.h>

#include "modules/check/documents.h"
#include "modules/check/sample.h"

enum { TRIPLE_BUDGET = 1 << 24 };

/* Rows of a label and then its multiplicity. A label may repeat. */
typedef struct product {
    int64_t count;
    buffer rows;
} product;

static void product_clear(product *self) {
    buffer_clear(&self->rows);
}
#define SCOPED_PRODUCT(name) __attribute__((cleanup(product_clear))) product name = {0}

static const int64_t *row_at(const sample *self, const product *of, int64_t index) {
    return (const int64_t *)of->rows.data + index * (self->width + 1);
}

static int64_t multiplicity(const sample *self, const product *in, const int64_t *of) {
    int64_t sum = 0;
    for (int64_t i = 0; i < in->count; i++) {
        sum += is_same(self, row_at(self, in, i), of) ? row_at(self, in, i)[self->width] : 0;
    }
    return sum;
}

/* Adds `times` the outcomes of a x b. */
static tnio_status fuse(const sample *self, const int64_t *a, const int64_t *b, int64_t times,
                        product *out, tnio_error **err) {
    SCOPED_ARRAY(int64_t, rows);
    int64_t count = 0;
    announce(self->target, "fusing %s and %s", NAME(a), NAME(b));
    TRY_AT(tnio_sector_fuse(self->symmetry, a, b, &rows, &count, err), err, "%s x %s", NAME(a),
           NAME(b));
    if (!count) {
        return FAULT(err, "%s x %s has no outcome", NAME(a), NAME(b));
    }
    for (int64_t *row = rows; row < rows + count * (self->width + 1); row += self->width + 1) {
        if (refusal(self, row)) {
            return FAULT(err, "%s x %s gives %s, which `validate` refuses: %s", NAME(a), NAME(b),
                         NAME(row), refusal(self, row));
        }
        row[self->width] *= times;
    }
    out->count += count;
    return buffer_append(&out->rows, rows, count * (self->width + 1) * (int64_t)sizeof *rows)
               ? TNIO_OK
               : FAIL_MEMORY(err);
}

static tnio_status take_dual(const sample *self, const int64_t *of, int64_t *out,
                             tnio_error **err) {
    announce(self->target, "taking the dual of %s", NAME(of));
    self->kind->dual(self->params, of, out);
    return refusal(self, out) ? FAULT(err, "the dual of %s is %s, which `validate` refuses: %s",
                                      NAME(of), NAME(out), refusal(self, out))
                              : TNIO_OK;
}

/* ---- The checks, each on one sample ---------------------------------------------------------- */

static tnio_status check_unit(const sample *self, tnio_error **err) {
    for (int64_t i = 0; i < 2 * self->count; i++) {
        SCOPED_PRODUCT(outcomes);
        const int64_t *own = label_at(self, i / 2);
        const int64_t *a = i % 2 ? own : self->labels;
        const int64_t *b = i % 2 ? self->labels : own;
        TRY(fuse(self, a, b, 1, &outcomes, err));
        if (outcomes.count != 1 || multiplicity(self, &outcomes, own) != 1) {
            return FAULT(err, "%s x %s must be %s alone, as %s is the unit; check `%s` and `unit`",
                         NAME(a), NAME(b), NAME(own), NAME(self->labels),
                         self->kind->add ? "add" : "fuse");
        }
    }
    return TNIO_OK;
}

static tnio_status check_involution(const sample *self, const int64_t *a, int64_t *dual,
                                    tnio_error **err) {
    label again;
    TRY(take_dual(self, a, dual, err));
    TRY(take_dual(self, dual, again, err));
    if (!is_same(self, a, again)) {
        return FAULT(err, "the dual of %s is %s, but the dual of that is %s", NAME(a), NAME(dual),
                     NAME(again));
    }
    return TNIO_OK;
}

static tnio_status check_dual_of(const sample *self, const int64_t *a, tnio_error **err) {
    label dual;
    TRY(check_involution(self, a, dual, err));
    for (int64_t i = 0; i <= self->count; i++) {
        SCOPED_PRODUCT(outcomes);
        const int64_t *b = i ? label_at(self, i - 1) : dual;
        TRY(fuse(self, a, b, 1, &outcomes, err));
        int64_t units = multiplicity(self, &outcomes, self->labels);
        if (units != is_same(self, b, dual)) {
            return FAULT(err,
                         "%s x %s holds the unit %" PRId64
                         " times; a sector must give it once with "
                         "its dual, here %s, and with no other",
                         NAME(a), NAME(b), units, NAME(dual));
        }
    }
    return TNIO_OK;
}

static tnio_status check_duals(const sample *self, tnio_error **err) {
    for (int64_t i = 0; i < self->count; i++) {
        TRY(check_dual_of(self, label_at(self, i), err));
    }
    return TNIO_OK;
}

/* The first label that the two hold a different number of times, or NULL. */
static const int64_t *difference(const sample *self, const product *a, const product *b) {
    for (int64_t i = 0; i < a->count + b->count; i++) {
        const int64_t *row = i < a->count ? row_at(self, a, i) : row_at(self, b, i - a->count);
        if (multiplicity(self, a, row) != multiplicity(self, b, row)) {
            return row;
        }
    }
    return NULL;
}

static tnio_status check_triple(const sample *self, const int64_t *a, const int64_t *b,
                                const int64_t *c, int64_t *work, tnio_error **err) {
    SCOPED_PRODUCT(ab);
    SCOPED_PRODUCT(bc);
    SCOPED_PRODUCT(left);
    SCOPED_PRODUCT(right);
    TRY(fuse(self, a, b, 1, &ab, err));
    TRY(fuse(self, b, c, 1, &bc, err));
    for (int64_t i = 0; i < ab.count; i++) {
        TRY(fuse(self, row_at(self, &ab, i), c, row_at(self, &ab, i)[self->width], &left, err));
    }
    for (int64_t i = 0; i < bc.count; i++) {
        TRY(fuse(self, a, row_at(self, &bc, i), row_at(self, &bc, i)[self->width], &right, err));
    }
    *work += (left.count + right.count) * (left.count + right.count + 100);
    const int64_t *odd = difference(self, &left, &right);
    return odd ? FAULT(err,
                       "(%s x %s) x %s holds %s %" PRId64
                       " times, but %s x (%s x %s) holds it %" PRId64 " times",
                       NAME(a), NAME(b), NAME(c), NAME(odd), multiplicity(self, &left, odd),
                       NAME(a), NAME(b), NAME(c), multiplicity(self, &right, odd))
               : TNIO_OK;
}

/* Smaller labels come first, since the products of larger ones may use up the budget. */
static tnio_status check_associativity(const sample *self, tnio_error **err) {
    for (int64_t n = 1, work = 0; n <= self->count; n++) {
        for (int64_t i = 0; i < n * n * n && work < TRIPLE_BUDGET; i++) {
            int64_t at[] = {i / n / n, i / n % n, i % n};
            if (max_i64(at[0], max_i64(at[1], at[2])) == n - 1) {
                TRY(check_triple(self, label_at(self, at[0]), label_at(self, at[1]),
                                 label_at(self, at[2]), &work, err));
            }
        }
    }
    return TNIO_OK;
}

/* Frobenius reciprocity. tnio relies on it to find the blocks of a tensor with incoming legs. */
static tnio_status check_reciprocity(const sample *self, const int64_t *a, const int64_t *b,
                                     const product *outcomes, tnio_error **err) {
    label dual;
    TRY(take_dual(self, b, dual, err));
    for (int64_t i = 0; i < outcomes->count; i++) {
        SCOPED_PRODUCT(back);
        const int64_t *c = row_at(self, outcomes, i);
        TRY(fuse(self, c, dual, 1, &back, err));
        if (multiplicity(self, &back, a) != multiplicity(self, outcomes, c)) {
            return FAULT(err,
                         "%s x %s holds %s %" PRId64 " times, so that must give %s as often with "
                         "the dual %s, and gives it %" PRId64 " times",
                         NAME(a), NAME(b), NAME(c), multiplicity(self, outcomes, c), NAME(a),
                         NAME(dual), multiplicity(self, &back, a));
        }
    }
    return TNIO_OK;
}

static tnio_status check_pair(const sample *self, const int64_t *a, const int64_t *b,
                              tnio_error **err) {
    SCOPED_PRODUCT(outcomes);
    SCOPED_PRODUCT(swapped);
    TRY(fuse(self, a, b, 1, &outcomes, err));
    TRY(fuse(self, b, a, 1, &swapped, err));
    if (self->kind->add && difference(self, &outcomes, &swapped)) {
        return FAULT(err, "`add` gives %s for %s and %s, but %s the other way round",
                     NAME(outcomes.rows.data), NAME(a), NAME(b), NAME(swapped.rows.data));
    }
    return check_reciprocity(self, a, b, &outcomes, err);
}

static tnio_status check_measures(const sample *self, const int64_t *a, const int64_t *b,
                                  tnio_error **err) {
    SCOPED_PRODUCT(outcomes);
    double dimensions[3] = {0};
    int32_t parities[3] = {0};
    double sum = 0;
    TRY(fuse(self, a, b, 1, &outcomes, err));
    announce(self->target, "`dimension` or `parity` of %s, %s or their outcomes", NAME(a), NAME(b));
    tnio_sector_describe(self->symmetry, a, &dimensions[0], &parities[0], err);
    TRY(tnio_sector_describe(self->symmetry, b, &dimensions[1], &parities[1], err));
    for (int64_t i = 0; i < outcomes.count; i++) {
        const int64_t *c = row_at(self, &outcomes, i);
        TRY(tnio_sector_describe(self->symmetry, c, &dimensions[2], &parities[2], err));
        sum += dimensions[2] * (double)c[self->width];
        if (parities[2] != (parities[0] ^ parities[1])) {
            return FAULT(err, "%s and %s have the parities %d and %d, but their outcome %s has %d",
                         NAME(a), NAME(b), parities[0], parities[1], NAME(c), parities[2]);
        }
    }
    return sum >= 1 - 1e-9 && fabs(dimensions[0] * dimensions[1] / sum - 1) < 1e-9
               ? TNIO_OK
               : FAULT(
                     err,
                     "%s and %s have the dimensions %.10g and %.10g, but those of their outcomes "
                     "add up to %.10g, not to the product; check `dimension`, which is 1 if unset",
                     NAME(a), NAME(b), dimensions[0], dimensions[1], sum);
}

static tnio_status check_order(const sample *self, const int64_t *a, const int64_t *b,
                               tnio_error **err) {
    announce(self->target, "comparing %s and %s", NAME(a), NAME(b));
    int32_t forth = tnio_sector_compare(self->symmetry, a, b);
    int32_t back = tnio_sector_compare(self->symmetry, b, a);
    if ((forth == 0) != is_same(self, a, b) || (forth < 0) != (back > 0)) {
        return FAULT(err,
                     "`compare` gives %d for %s and %s, and %d the other way round; it must be 0 "
                     "only for equal labels, and else change its sign",
                     forth, NAME(a), NAME(b), back);
    }
    for (int64_t i = 0; forth < 0 && i < self->count; i++) {
        const int64_t *c = label_at(self, i);
        if (tnio_sector_compare(self->symmetry, b, c) < 0 &&
            tnio_sector_compare(self->symmetry, a, c) >= 0) {
            return FAULT(err,
                         "`compare` puts %s before %s and that before %s, but not %s before %s",
                         NAME(a), NAME(b), NAME(c), NAME(a), NAME(c));
        }
    }
    return TNIO_OK;
}

static tnio_status check_printing(const sample *self, const int64_t *a, const char *text,
                                  tnio_error **err) {
    int64_t length = (int64_t)strlen(text);
    for (int64_t capacity = 1; capacity <= length + 1; capacity++) {
        SCOPED_BUFFER(room);
        char *cut = buffer_extend(&room, length + 2);
        TRY_MEMORY(cut, err);
        memset(cut, '#', (size_t)room.size);
        if (self->kind->print(self->params, a, cut, capacity) != length || cut[capacity] != '#' ||
            cut[capacity - 1] != '\0') {
            return FAULT(err,
                         "`print` must act as snprintf does: with a capacity of %" PRId64
                         " for %s, write no further, end with a NUL, and return the full length",
                         capacity, NAME(a));
        }
    }
    return TNIO_OK;
}

static tnio_status check_text_of(const sample *self, const int64_t *a, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    SCOPED(error, refused);
    label parsed;
    announce(self->target, "printing and parsing %s", NAME(a));
    TRY(tnio_sector_print(self->symmetry, a, &text, err));
    if (self->kind->print) {
        TRY(check_printing(self, a, text, err));
    }
    if (tnio_sector_parse(self->symmetry, text, parsed, &refused) != TNIO_OK) {
        return FAULT(err, "%s is printed as \"%s\", which does not parse: %s", NAME(a), text,
                     tnio_error_message(refused));
    }
    return is_same(self, a, parsed) ? TNIO_OK
                                    : FAULT(err, "%s is printed as \"%s\", which parses as %s",
                                            NAME(a), text, NAME(parsed));
}

static tnio_status check_text(const sample *self, tnio_error **err) {
    static const char *const nonsense[] = {"", "?", "[", "99999999999999999999999999999999"};
    for (int64_t i = 0; i < self->count; i++) {
        TRY(check_text_of(self, label_at(self, i), err));
    }
    for (int64_t i = 0; i < COUNT_OF(nonsense); i++) {
        label parsed;
        announce(self->target, "parsing \"%s\"", nonsense[i]);
        if (tnio_sector_parse(self->symmetry, nonsense[i], parsed, NULL) == TNIO_OK) {
            return FAULT(err, "`parse` takes \"%s\" for %s; it must give a reason instead",
                         nonsense[i], NAME(parsed));
        }
    }
    return TNIO_OK;
}

/* Labels come from files. A fusion may refuse these, but what it gives must be a sector. */
static tnio_status check_extremes(const sample *self, tnio_error **err) {
    static const int64_t values[] = {INT64_MIN, INT64_MIN + 1, INT32_MIN, INT32_MAX, INT64_MAX};
    for (int64_t i = 0; i < COUNT_OF(values); i++) {
        SCOPED_PRODUCT(outcomes);
        SCOPED(error, fault);
        label a;
        label dual;
        for (int64_t k = 0; k < self->width; k++) {
            a[k] = values[i];
        }
        announce(self->target, "validating %s", NAME(a));
        if (refusal(self, a)) {
            continue;
        }
        TRY(check_involution(self, a, dual, err));
        TRY(check_text_of(self, a, err));
        tnio_status status = fuse(self, a, a, 1, &outcomes, &fault);
        if (status != TNIO_ERR_OVERFLOW && status != TNIO_ERR_LIMIT) {
            TRY(tnio_error_set(err, status, tnio_error_message(fault)));
        }
    }
    return TNIO_OK;
}

static tnio_status check_files(const sample *self, tnio_error **err) {
    SCOPED(document, document);
    announce(self->target, "finding the blocks of a tensor");
    TRY(tnio_document_new(self->target->ctx, &document, err));
    TRY(add_sample_tensor(document, "/", self->symmetry, "f64", self->count, self->labels, err));
    return check_round_trips(self->target, document, err);
}

typedef struct axiom {
    tnio_status (*whole)(const sample *self, tnio_error **err);
    tnio_status (*pair)(const sample *self, const int64_t *a, const int64_t *b, tnio_error **err);
} axiom;

static tnio_status check_sample(sample *self, tnio_error **err) {
    const axiom *rule = self->target->rule;
    if (self->kind->gauges) {
        TRY(tnio_symmetry_set_property(self->symmetry, TNIO_PROPERTY_GAUGE, self->kind->gauges[0],
                                       err));
    }
    for (int64_t i = 0; rule->pair && i < self->count * self->count; i++) {
        TRY(rule->pair(self, label_at(self, i / self->count), label_at(self, i % self->count),
                       err));
    }
    return rule->whole ? rule->whole(self, err) : TNIO_OK;
}

static tnio_status check_axiom(const subject *self, tnio_error **err) {
    return for_each_sample(self, self->vtable, check_sample, err);
}

const check sector_checks[] = {
    {"unit", check_axiom, &(const axiom){.whole = check_unit}},
    {"duals", check_axiom, &(const axiom){.whole = check_duals}},
    {"associativity", check_axiom, &(const axiom){.whole = check_associativity}},
    {"reciprocity", check_axiom, &(const axiom){.pair = check_pair}},
    {"dimensions and parities", check_axiom, &(const axiom){.pair = check_measures}},
    {"order", check_axiom, &(const axiom){.pair = check_order}},
    {"print and parse", check_axiom, &(const axiom){.whole = check_text}},
    {"extreme labels", check_axiom, &(const axiom){.whole = check_extremes}},
    {"round trips", check_axiom, &(const axiom){.whole = check_files}},
    {0}};
