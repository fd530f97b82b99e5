/* The highest member of c is a vector that no operator raises, and the others follow by lowering.
 *
 * Write it as the sum of (k, u_k) over the members k of the larger factor. The part u of the
 * highest k fixes all others. It lies in one weight space of the smaller factor, and may be any
 * vector there that the raising operator of each root i kills in 1 + label_i steps, with the larger
 * factor's label (Parthasarathy, Ranga Rao and Varadarajan). So the only dense problem has the size
 * of that weight space. */
#include "plugins/sectors/sun/coefficients.h"

#include <math.h>
#include <stdlib.h>

#include "plugins/sectors/sun/ladder.h"

enum { MOST_SEEDS = 512 };

/* The gauge takes less than this for zero. */
static const long double PIVOT = 1e-11L;
static const long double MOST_ERROR = 1e-11L;

/* Dense rows. */
typedef struct matrix {
    int64_t height, width;
    long double *values;
} matrix;

typedef struct problem {
    const multiplet *sectors, *larger, *smaller;
    int64_t copies;
    pool pool;
    vector *vectors;           /* for the members of any of the sectors */
    int32_t seeds[MOST_SEEDS]; /* the members of the weight space of u */
    matrix seed_basis;         /* over those */
    matrix highest;            /* a row for each copy, over `pairs` */
    term *pairs;
} problem;

static long double *row_at(const matrix *self, int64_t row) {
    return self->values + row * self->width;
}

static const char *allocate(matrix *self, int64_t height, int64_t width) {
    if (height * width > MOST_TERMS) {
        return TOO_MANY_TERMS;
    }
    *self = (matrix){height, width, calloc((size_t)(height * width + 1), sizeof *self->values)};
    return self->values ? NULL : OUT_OF_MEMORY;
}

static long double dot(const matrix *self, int64_t first, int64_t second) {
    long double sum = 0;
    for (int64_t i = 0; i < self->width; i++) {
        sum += row_at(self, first)[i] * row_at(self, second)[i];
    }
    return sum;
}

static void subtract(const matrix *self, int64_t from, long double factor, int64_t row) {
    for (int64_t i = 0; factor != 0 && i < self->width; i++) {
        row_at(self, from)[i] -= factor * row_at(self, row)[i];
    }
}

/* Exchanges the two rows, and divides the one that then is at `to`. */
static void move_row(const matrix *self, int64_t from, int64_t to, long double divisor) {
    for (int64_t i = 0; i < self->width; i++) {
        long double moved = row_at(self, from)[i];
        row_at(self, from)[i] = row_at(self, to)[i];
        row_at(self, to)[i] = moved / divisor;
    }
}

/* A step of Gram-Schmidt: the row `from` becomes the basis vector `to`. */
static void take_into_basis(const matrix *self, int64_t from, int64_t to) {
    /* Doing this a second time removes what rounding left. */
    for (int64_t row = 0; row < to; row++) {
        subtract(self, from, dot(self, from, row), row);
    }
    move_row(self, from, to, sqrtl(dot(self, from, from)));
    for (int64_t row = to + 1; row < self->height; row++) {
        subtract(self, row, dot(self, row, to), to);
    }
}

static void orthonormalize(const matrix *self) {
    for (int64_t row = 0; row < self->height; row++) {
        take_into_basis(self, row, row);
    }
}

static int64_t longest_row(const matrix *self, int64_t begin, int64_t end) {
    int64_t longest = begin;
    long double most = 0;
    for (int64_t row = begin; row < end; row++) {
        long double square = dot(self, row, row);
        longest = square > most ? row : longest;
        most = fmaxl(square, most);
    }
    return longest;
}

static void reduce_to_echelon_form(const matrix *self) {
    for (int64_t i = 0, done = 0; i < self->width && done < self->height; i++) {
        int64_t pivot = done;
        for (int64_t row = done; row < self->height; row++) {
            pivot = fabsl(row_at(self, row)[i]) > fabsl(row_at(self, pivot)[i]) ? row : pivot;
        }
        if (fabsl(row_at(self, pivot)[i]) > PIVOT) {
            move_row(self, pivot, done, row_at(self, pivot)[i]);
            for (int64_t row = 0; row < self->height; row++) {
                subtract(self, row, row == done ? 0 : row_at(self, row)[i], done);
            }
            done++;
        }
    }
}

static int compare_terms(const void *first, const void *second) {
    const int32_t *x = ((const term *)first)->members;
    const int32_t *y = ((const term *)second)->members;
    return x[0] != y[0] ? x[0] - y[0] : x[1] - y[1];
}

/* Returns how many there are, of which it lists no more than it has room for. */
static int32_t list_seeds(problem *self) {
    int32_t count = 0;
    for (int32_t member = 0; member < self->smaller->count; member++) {
        bool fits = true;
        for (int64_t root = 0; fits && root < self->smaller->n - 1; root++) {
            fits = multiplet_weight(self->smaller, member, root) ==
                   self->sectors[2].label[root] - self->larger->label[root];
        }
        if (fits && count < MOST_SEEDS) {
            self->seeds[count] = member;
        }
        count += fits;
    }
    return count;
}

/* The matrix of a root's condition on u, as terms (member, seed), sorted. */
static vector raise_seeds(problem *self, int32_t num_seeds, int64_t root) {
    for (int32_t i = 0; i < num_seeds; i++) {
        add_term(&self->pool, self->seeds[i], i, 1);
    }
    vector raised = close_vector(&self->pool);
    for (int64_t i = 0; i <= self->larger->label[root] && raised.end > raised.begin; i++) {
        /* Only the direction counts, and the numbers would grow like a factorial. */
        add_image(&self->pool, &(ladder){{self->smaller, NULL}, RAISE, 1}, root, raised,
                  1 / self->pool.terms[raised.begin].value);
        raised = close_vector(&self->pool);
    }
    if (raised.end > raised.begin) {
        qsort(self->pool.terms + raised.begin, (size_t)(raised.end - raised.begin), sizeof(term),
              compare_terms);
    }
    return raised;
}

/* Makes the first rows of `seed_basis` an orthonormal basis, whose last `copies` are the allowed u.
 */
static const char *find_seed_basis(problem *self) {
    matrix *basis = &self->seed_basis;
    int32_t count = list_seeds(self);
    if (count > MOST_SEEDS) {
        return "a weight of the smaller factor occurs more than 512 times";
    }
    int64_t height = count;
    for (int64_t root = 0; root < self->larger->n - 1; root++) {
        vector rows = self->vectors[root] = raise_seeds(self, count, root);
        const term *terms = self->pool.terms;
        for (int32_t at = rows.begin; at < rows.end; at++) {
            height += at == rows.begin || terms[at].members[0] != terms[at - 1].members[0];
        }
    }
    const char *fault = self->pool.fault ? self->pool.fault : allocate(basis, height, count);
    if (fault) {
        return fault;
    }
    for (int64_t root = 0, row = -1; root < self->larger->n - 1; root++) {
        vector rows = self->vectors[root];
        const term *terms = self->pool.terms;
        for (int32_t at = rows.begin; at < rows.end; at++) {
            row += at == rows.begin || terms[at].members[0] != terms[at - 1].members[0];
            row_at(basis, row)[terms[at].members[1]] = terms[at].value;
        }
    }
    /* The unit vectors follow the conditions, and complete the basis. */
    int64_t num_conditions = height - count;
    for (int64_t row = 0; row < num_conditions; row++) {
        move_row(basis, row, row, sqrtl(dot(basis, row, row)));
    }
    for (int64_t i = 0; i < count; i++) {
        row_at(basis, num_conditions + i)[i] = 1;
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t end = i < count - self->copies ? num_conditions : height;
        take_into_basis(basis, longest_row(basis, i, end), i);
    }
    return NULL;
}

/* Leaves in the pool the terms (copy, member) of each u_k. */
static void spread_seeds(problem *self) {
    const matrix *basis = &self->seed_basis;
    drop_vectors(&self->pool, (vector){0});
    for (int32_t copy = 0; copy < self->copies; copy++) {
        for (int64_t i = 0; i < basis->width; i++) {
            add_term(&self->pool, copy, self->seeds[i], row_at(basis, basis->width - 1 - copy)[i]);
        }
    }
    self->vectors[self->larger->count - 1] = close_vector(&self->pool);
    descend(&self->pool, self->larger, &(ladder){{NULL, self->smaller}, RAISE, -1}, self->vectors);
}

/* Turns those into the rows of `highest`, over the pairs (k_a, k_b) in lexicographic order. */
static const char *tabulate_highest(problem *self) {
    term *terms = self->pool.terms;
    bool is_swapped = self->larger != self->sectors;
    for (int32_t k = 0; k < self->larger->count; k++) {
        for (int32_t at = self->vectors[k].begin; at < self->vectors[k].end; at++) {
            term own = terms[at];
            terms[at].next = own.members[0];
            terms[at].members[is_swapped] = k;
            terms[at].members[!is_swapped] = own.members[1];
        }
    }
    qsort(terms, (size_t)self->pool.count, sizeof *terms, compare_terms);
    int64_t width = 1;
    for (int32_t at = 1; at < self->pool.count; at++) {
        width += compare_terms(&terms[at - 1], &terms[at]) != 0;
    }
    self->pairs = calloc((size_t)width, sizeof *self->pairs);
    const char *fault = self->pairs ? allocate(&self->highest, self->copies, width) : OUT_OF_MEMORY;
    for (int32_t at = 0, i = 0; !fault && at < self->pool.count; at++) {
        i += at > 0 && compare_terms(&terms[at - 1], &terms[at]) != 0;
        self->pairs[i] = terms[at];
        row_at(&self->highest, terms[at].next)[i] = terms[at].value;
    }
    return fault;
}

static const char *find_highest(problem *self) {
    const char *fault = find_seed_basis(self);
    if (fault) {
        return fault;
    }
    spread_seeds(self);
    fault = self->pool.fault ? self->pool.fault : tabulate_highest(self);
    if (!fault) {
        /* The first step gives PIVOT its scale. The other two are the gauge. */
        orthonormalize(&self->highest);
        reduce_to_echelon_form(&self->highest);
        orthonormalize(&self->highest);
    }
    return fault;
}

/* Leaves a vector of pairs for each member of c. */
static const char *find_members(problem *self, int64_t copy) {
    const multiplet *c = &self->sectors[2];
    drop_vectors(&self->pool, (vector){0});
    for (int64_t i = 0; i < self->highest.width; i++) {
        long double value = row_at(&self->highest, copy)[i];
        add_term(&self->pool, self->pairs[i].members[0], self->pairs[i].members[1], value);
    }
    self->vectors[c->count - 1] = close_vector(&self->pool);
    ladder both = {{&self->sectors[0], &self->sectors[1]}, LOWER, 1};
    descend(&self->pool, c, &both, self->vectors);
    /* Lowering amplifies rounding, the more so the larger both factors are. */
    both.direction = RAISE;
    long double error = ascent_error(&self->pool, c, &both, self->vectors);
    if (self->pool.fault) {
        return self->pool.fault;
    }
    return error <= MOST_ERROR ? NULL : "both factors are so large that rounding would spoil them";
}

static void emit_members(const problem *self, tnio_coefficient_fn emit, void *sink) {
    for (int64_t member = 0; member < self->sectors[2].count; member++) {
        for (int32_t at = self->vectors[member].begin; at < self->vectors[member].end; at++) {
            const term *own = &self->pool.terms[at];
            tnio_coefficient item = {own->members[0], own->members[1], member, (double)own->value,
                                     0};
            /* Less is what rounding left of a zero. */
            if (fabs(item.real) > 1e-14 && emit(sink, &item)) {
                return;
            }
        }
    }
}

const char *sun_coefficients(const multiplet sectors[3], int64_t copy, int64_t copies,
                             tnio_coefficient_fn emit, void *sink) {
    bool is_swapped = sectors[1].count > sectors[0].count;
    problem self = {.sectors = sectors,
                    .larger = &sectors[is_swapped],
                    .smaller = &sectors[!is_swapped],
                    .copies = copies};
    self.vectors =
        calloc((size_t)(self.larger->count + sectors[2].count + sectors->n), sizeof(vector));
    const char *fault = self.vectors ? find_highest(&self) : OUT_OF_MEMORY;
    fault = fault ? fault : find_members(&self, copy);
    if (!fault) {
        emit_members(&self, emit, sink);
    }
    free(self.vectors);
    free(self.pool.terms);
    free(self.seed_basis.values);
    free(self.highest.values);
    free(self.pairs);
    return fault;
}
