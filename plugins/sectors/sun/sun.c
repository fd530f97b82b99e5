/* SU(N). The one parameter is N, and a label is the N - 1 Dynkin labels of an irreducible
 * representation. Fusion follows the Littlewood-Richardson rule. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/sectors/su2/coefficients.h"
#include "plugins/sectors/sun/coefficients.h"

/* The widest Young diagram. It is low enough that no sum over two diagrams overflows. */
#define MAX_COLUMNS (INT64_C(1) << 50)

static const char *configure(const int64_t *n, int64_t *width) {
    if (*n < 2 || *n > TNIO_MAX_LABEL_WIDTH + 1) {
        return "SU(N) needs N from 2 to 1025";
    }
    *width = *n - 1;
    return NULL;
}

static const char *validate(const int64_t *n, const int64_t *label) {
    for (int64_t i = 0, columns = 0; i < *n - 1; columns += label[i++]) {
        if (label[i] < 0 || label[i] > MAX_COLUMNS - columns) {
            return "Dynkin labels are not negative, and add up to at most 2^50";
        }
    }
    return NULL;
}

static void dual(const int64_t *n, const int64_t *label, int64_t *out) {
    for (int64_t i = 0; i < *n - 1; i++) {
        out[i] = label[*n - 2 - i];
    }
}

/* Weyl's formula. */
static double dimension(const int64_t *n, const int64_t *label) {
    double product = 1;
    for (int64_t first = 0; first < *n - 1; first++) {
        for (int64_t last = first, sum = 0; last < *n - 1; last++) {
            sum += label[last] + 1;
            product = product * (double)sum / (double)(last - first + 1);
        }
    }
    return product < 0x1p52 ? (double)(int64_t)(product + 0.5) : product;
}

/* Writes the N row lengths of a label's Young diagram, and returns its number of boxes. */
static int64_t young_diagram(int64_t n, const int64_t *label, int64_t *rows) {
    int64_t boxes = rows[n - 1] = 0;
    for (int64_t row = n - 2; row >= 0; row--) {
        rows[row] = rows[row + 1] + label[row];
        boxes += rows[row];
    }
    return boxes;
}

/* A Littlewood-Richardson tableau: the boxes of row k of `added` carry the letter k, and are put on
 * the diagram `shape`, letter by letter and row by row. */
typedef struct tableau {
    int64_t n, letters;
    int64_t *shape, *added;
    int64_t *placed; /* [letter * n + row]: the boxes of that letter down to that row */
} tableau;

static int64_t placed_above(const tableau *self, int64_t letter, int64_t row) {
    return row > 0 ? self->placed[letter * self->n + row - 1] : 0;
}

/* The least value of a cell that leaves room below for the rest of this letter and the later ones.
 */
static int64_t least_placed(const tableau *self, int64_t letter, int64_t row) {
    int64_t later = letter + self->n - 1 - row;
    int64_t least = placed_above(self, letter, row);
    int64_t for_later_letters = later < self->letters ? self->added[later] : 0;
    int64_t for_this_letter = self->added[letter] - (self->shape[row] - self->shape[self->n - 1]);
    least = for_later_letters > least ? for_later_letters : least;
    return for_this_letter > least ? for_this_letter : least;
}

/* No column may get a letter twice, and no letter may get ahead of the one before it. */
static bool may_place(const tableau *self, int64_t letter, int64_t row, int64_t total) {
    if (total > self->added[letter] ||
        (letter > 0 && total > placed_above(self, letter - 1, row))) {
        return false;
    }
    int64_t in_row_above =
        row > 0 ? placed_above(self, letter, row) - placed_above(self, letter, row - 1) : 0;
    return row == 0 || self->shape[row] + total - placed_above(self, letter, row) <=
                           self->shape[row - 1] - in_row_above;
}

/* Backtracks without recursion, which could go N^2 deep. Each full tableau is one outcome. */
static void list_tableaux(tableau *self, int64_t *label, tnio_outcome_fn emit, void *sink) {
    int64_t cells = self->letters * self->n;
    bool advancing = true;
    for (int64_t cell = 0, steps = 1; cell >= 0; steps++) {
        bool is_full = cell == cells;
        /* A multiplicity of 0 lets the core bound a long search that finds nothing. */
        if (is_full || steps % (16 * self->n) == 0) {
            for (int64_t i = 0; i < self->n - 1; i++) {
                label[i] = self->shape[i] - self->shape[i + 1];
            }
            if (emit(sink, label, is_full)) {
                return;
            }
        }
        if (!is_full) {
            int64_t letter = cell / self->n;
            int64_t row = cell % self->n;
            int64_t above = placed_above(self, letter, row);
            self->shape[row] -= advancing ? 0 : self->placed[cell] - above;
            self->placed[cell] =
                advancing ? least_placed(self, letter, row) : self->placed[cell] + 1;
            advancing = may_place(self, letter, row, self->placed[cell]);
            self->shape[row] += advancing ? self->placed[cell] - above : 0;
        }
        advancing &= !is_full;
        cell += advancing ? 1 : -1;
    }
}

static const char *fuse(const int64_t *n, const int64_t *a, const int64_t *b, tnio_outcome_fn emit,
                        void *sink) {
    int64_t diagrams[2][TNIO_MAX_LABEL_WIDTH + 1];
    int64_t label[TNIO_MAX_LABEL_WIDTH];
    /* Fusion commutes, and adding the smaller diagram is less work. */
    bool swapped = young_diagram(*n, a, diagrams[0]) < young_diagram(*n, b, diagrams[1]);
    tableau self = {.n = *n, .shape = diagrams[swapped], .added = diagrams[!swapped]};
    if (self.shape[0] > MAX_COLUMNS - self.added[0]) {
        return "the Dynkin labels of the result overflow";
    }
    while (self.added[self.letters] > 0) {
        self.letters++;
    }
    self.placed = calloc((size_t)(self.letters * self.n + 1), sizeof *self.placed);
    if (!self.placed) {
        return "out of memory";
    }
    list_tableaux(&self, label, emit, sink);
    free(self.placed);
    return NULL;
}

/* The convention for its coefficients, as tenet spells it. */
static const char *const gauges[] = {
    "sun=racah;racah:sun-gt:ref=sunrep-0.4:basis=gt-order:"
    "gauge=qrpos-cref:descent=ladder-lstsq:tol=sunrep-tol-tier:epoch=1",
    NULL};

static const tnio_sector_kind kind = {
    .struct_size = sizeof kind,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "tnio.sun",
    .alias = "SU",
    .summary = "SU(N): N - 1 Dynkin labels, written SU3, SU4 and so on",
    .num_params = 1,
    .gauges = gauges,
    .dual = dual,
    .fuse = fuse,
    .configure = configure,
    .validate = validate,
    .dimension = dimension,
};

static const tnio_charge *charge(const int64_t *n, int64_t index) {
    static const tnio_charge weight = {.struct_size = sizeof weight, .kind = "U1"};
    return index < *n - 1 ? &weight : NULL;
}

static const char *list_members(const int64_t *n, const int64_t *label, multiplet *out) {
    double count = dimension(n, label);
    if (!(count * (double)(*n * *n) <= 0x1p22)) {
        return "a multiplet of SU(N) may have at most 2^22 / N^2 members";
    }
    return multiplet_list_members(out, *n, label, (int64_t)count) ? NULL : "out of memory";
}

static const char *weights(const int64_t *n, const int64_t *label, int64_t *out) {
    multiplet members = {0};
    const char *fault = list_members(n, label, &members);
    for (int64_t i = 0; !fault && i < members.count * (*n - 1); i++) {
        out[i] = multiplet_weight(&members, i / (*n - 1), i % (*n - 1));
    }
    multiplet_clear(&members);
    return fault;
}

typedef struct tally {
    const multiplet *wanted;
    int64_t copies;
} tally;

static int32_t count_copies(void *sink, const int64_t *label, int64_t multiplicity) {
    tally *self = sink;
    if (memcmp(label, self->wanted->label, (size_t)(self->wanted->n - 1) * sizeof *label) == 0) {
        self->copies += multiplicity;
    }
    return 0;
}

static const char *coefficients(const int64_t *n, const int64_t *a, const int64_t *b,
                                const int64_t *c, int64_t copy, tnio_coefficient_fn emit,
                                void *sink) {
    /* The arrays are those of spins, whose recursion stays accurate at any size. */
    if (*n == 2) {
        return su2_coefficients(NULL, a, b, c, copy, emit, sink);
    }
    const int64_t *labels[] = {a, b, c};
    multiplet sectors[3] = {0};
    tally found = {.wanted = &sectors[2]};
    const char *fault = NULL;
    for (int i = 0; !fault && i < 3; i++) {
        fault = list_members(n, labels[i], &sectors[i]);
    }
    for (int i = 0; !fault && i < 3; i++) {
        fault = multiplet_find_rungs(&sectors[i]) ? NULL : "out of memory";
    }
    fault = fault ? fault : fuse(n, a, b, count_copies, &found);
    if (!fault && copy < found.copies) {
        fault = sun_coefficients(sectors, copy, found.copies, emit, sink);
    }
    for (int i = 0; i < 3; i++) {
        multiplet_clear(&sectors[i]);
    }
    return fault;
}

static const tnio_coupling coupling = {
    .struct_size = sizeof coupling,
    .interface = TNIO_COUPLING_INTERFACE,
    .id = "tnio.sun.coupling",
    .alias = "tnio.sun",
    .summary = "racah's Gelfand-Tsetlin coefficients; the subgroup is the Dynkin weights",
    .gauges = gauges,
    .coefficients = coefficients,
    .charge = charge,
    .weights = weights,
};

TNIO_PLUGIN(sun, TNIO_PLUGIN_VERSION, &kind, &coupling)
