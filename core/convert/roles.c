/* Which axis of a plain array is which, told from the dimensions of the bonds. */
#include "core/convert/lists.h"
#include "core/model/chain.h"

enum { MOST_AXES = TNIO_MAX_PLAIN_AXES };

typedef struct plain_sites {
    int32_t kind, boundary;
    int64_t count, rank; /* of an inner site */
    tnio_tensor *const *sites;
} plain_sites;

/* The roles of an inner site's axes. */
typedef struct axis_order {
    int32_t roles[MOST_AXES];
} axis_order;

static const char *role_word(int32_t kind, int32_t role) {
    static const char *const words[] = {"left", "out", "in", "right"};
    return role == TNIO_PHYSICAL && kind == TNIO_MPS ? "physical" : words[role];
}

static void append_order(const plain_sites *self, const axis_order *order, buffer *out) {
    for (int64_t axis = 0; axis < self->rank; axis++) {
        buffer_append(out, role_word(self->kind, order->roles[axis]), 1);
    }
}

static int64_t axis_of(const axis_order *order, int64_t rank, int32_t role) {
    int64_t axis = 0;
    while (axis < rank && order->roles[axis] != role) {
        axis++;
    }
    return axis;
}

static int64_t extent(const plain_sites *self, int64_t index, int64_t axis) {
    return self->sites[index]->pattern->legs[axis]->dim;
}

/* How many bonds a site may lack: the outer ones of a finite chain. */
static int64_t outer_bonds(const plain_sites *self, int64_t index) {
    return self->boundary == TNIO_FINITE ? (index == 0) + (index == self->count - 1) : 0;
}

/* The order without the outer bonds, if the site lacks them. */
static axis_order order_at(const plain_sites *self, const axis_order *order, int64_t index) {
    bool is_short = self->sites[index]->pattern->rank < self->rank;
    axis_order own = {0};
    for (int64_t axis = 0, kept = 0; axis < self->rank; axis++) {
        int32_t role = order->roles[axis];
        bool is_outer =
            (role == TNIO_LEFT && index == 0) || (role == TNIO_RIGHT && index == self->count - 1);
        if (!is_short || !is_outer) {
            own.roles[kept++] = role;
        }
    }
    return own;
}

static int64_t dim_of(const plain_sites *self, const axis_order *order, int64_t index,
                      int32_t role) {
    axis_order own = order_at(self, order, index);
    int64_t rank = self->sites[index]->pattern->rank;
    int64_t axis = axis_of(&own, rank, role);
    return axis < rank ? extent(self, index, axis) : 1;
}

/* The first site whose left bond is not the right bond before it, or -1. */
static int64_t find_misfit(const plain_sites *self, const axis_order *order) {
    for (int64_t i = self->boundary == TNIO_FINITE; i < self->count; i++) {
        if (dim_of(self, order, (i ? i : self->count) - 1, TNIO_RIGHT) !=
            dim_of(self, order, i, TNIO_LEFT)) {
            return i;
        }
    }
    return -1;
}

static bool has_open_edge(const plain_sites *self, const axis_order *order) {
    return self->boundary == TNIO_FINITE && (dim_of(self, order, 0, TNIO_LEFT) != 1 ||
                                             dim_of(self, order, self->count - 1, TNIO_RIGHT) != 1);
}

static bool is_square(const plain_sites *self, const axis_order *order) {
    bool square = true;
    for (int64_t i = 0; square && self->kind == TNIO_MPO && i < self->count; i++) {
        square = dim_of(self, order, i, TNIO_PHYSICAL) == dim_of(self, order, i, TNIO_PHYSICAL_IN);
    }
    return square;
}

/* Two orders give the same chain if they differ only on axes of size 1. */
static bool mean_the_same(const plain_sites *self, const axis_order *a, const axis_order *b) {
    for (int64_t i = 0; i < self->count; i++) {
        axis_order first = order_at(self, a, i);
        axis_order second = order_at(self, b, i);
        for (int64_t axis = 0; axis < self->sites[i]->pattern->rank; axis++) {
            if (first.roles[axis] != second.roles[axis] && extent(self, i, axis) != 1) {
                return false;
            }
        }
    }
    return true;
}

/* Every place of the two bonds, the standard one first. An operator's output comes before its
 * input, as no dimension can tell those apart. */
static int64_t list_orders(const plain_sites *self, axis_order *out) {
    int64_t count = 0;
    for (int64_t left = 0; left < self->rank; left++) {
        for (int64_t right = self->rank - 1; right >= 0; right--) {
            int32_t physical = TNIO_PHYSICAL;
            for (int64_t axis = 0; left != right && axis < self->rank; axis++) {
                out[count].roles[axis] = axis == left    ? TNIO_LEFT
                                         : axis == right ? TNIO_RIGHT
                                                         : physical++;
            }
            count += left != right;
        }
    }
    return count;
}

static void append_shapes(const plain_sites *self, buffer *out) {
    enum { AT_EACH_END = 3 };
    for (int64_t i = 0; i < self->count; i++) {
        if (i == AT_EACH_END && self->count > 2 * (int64_t)AT_EACH_END) {
            buffer_append_text(out, " ...");
            i = self->count - AT_EACH_END;
        }
        for (int64_t axis = 0; axis < self->sites[i]->pattern->rank; axis++) {
            buffer_printf(out, "%s%" PRId64, axis ? "x" : " ", extent(self, i, axis));
        }
    }
}

static tnio_status fail_misfit(const plain_sites *self, const char *cause, tnio_error **err) {
    SCOPED_BUFFER(shapes);
    append_shapes(self, &shapes);
    return FAIL(err, TNIO_ERR_MISMATCH, "%s; the shapes are%s", cause, buffer_text(&shapes));
}

static tnio_status find_order(const plain_sites *self, axis_order *out, tnio_error **err) {
    axis_order orders[MOST_AXES * (MOST_AXES - 1)];
    SCOPED_BUFFER(fitting);
    int64_t count = list_orders(self, orders);
    bool is_ambiguous = false;
    bool fits_but_for_edges = false;
    const axis_order *found = NULL;
    /* An operator maps a site to itself, unless no order allows that. */
    bool may_be_square = false;
    for (int64_t i = 0; i < count; i++) {
        may_be_square |= find_misfit(self, &orders[i]) < 0 && is_square(self, &orders[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        if (find_misfit(self, &orders[i]) >= 0 || is_square(self, &orders[i]) != may_be_square) {
            continue;
        }
        fits_but_for_edges = true;
        if (!has_open_edge(self, &orders[i])) {
            found = found ? found : &orders[i];
            is_ambiguous |= !mean_the_same(self, found, &orders[i]);
            buffer_append_text(&fitting, fitting.size ? ", " : "");
            append_order(self, &orders[i], &fitting);
        }
    }
    if (!found) {
        return fail_misfit(self,
                           fits_but_for_edges
                               ? "its outer bonds are wider than 1: a site is missing, or it is a "
                                 "ring, which tnio cannot hold, a unit cell (boundary=infinite), "
                                 "or has open edges (boundary=finite, with axes=)"
                               : "its bonds agree in no order of axes",
                           err);
    }
    if (is_ambiguous) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "several orders of axes fit its bonds: %s, for left, %s and right; choose one "
                    "with axes=",
                    buffer_text(&fitting), self->kind == TNIO_MPS ? "physical" : "out, in");
    }
    *out = *found;
    return TNIO_OK;
}

/* Takes the roles' words with commas, or their first letters with or without. */
static tnio_status parse_order(const plain_sites *self, const char *text, axis_order *out,
                               tnio_error **err) {
    SCOPED_TEXT_LIST(words);
    TRY(text_list_split(&words, text, ',', err));
    bool has_commas = words.count > 1;
    bool is_valid = (has_commas ? words.count : (int64_t)strlen(text)) == self->rank;
    const int32_t *roles = standard_roles(self->kind, &(int64_t){0});
    for (int64_t i = 0; is_valid && i < self->rank; i++) {
        const char *word = role_word(self->kind, roles[i]);
        is_valid = false;
        for (int64_t axis = 0; axis < self->rank; axis++) {
            const char *given = has_commas ? words.items[axis] : (char[]){text[axis], '\0'};
            if (equal_ignoring_case(given, word) ||
                equal_ignoring_case(given, (char[]){*word, '\0'})) {
                out->roles[axis] = roles[i];
                is_valid = true;
            }
        }
    }
    return is_valid ? TNIO_OK
                    : FAIL(err, TNIO_ERR_OPTION, "axes takes %s, in any order, not \"%.100s\"",
                           self->kind == TNIO_MPS ? "lpr or left,physical,right"
                                                  : "loir or left,out,in,right",
                           text);
}

static tnio_status check_order(const plain_sites *self, const axis_order *order, tnio_error **err) {
    SCOPED_BUFFER(cause);
    int64_t misfit = find_misfit(self, order);
    if (misfit < 0) {
        return TNIO_OK;
    }
    buffer_append_text(&cause, "with the axes ");
    append_order(self, order, &cause);
    buffer_printf(&cause, ", the bond before site %" PRId64 " has two dimensions", misfit);
    return fail_misfit(self, buffer_text(&cause), err);
}

tnio_status tnio_chain_find_roles(int32_t kind, int32_t boundary, int64_t count,
                                  tnio_tensor *const *sites, const char *axes, int32_t *roles,
                                  tnio_error **err) {
    ENTER(err, sites, roles);
    REQUIRE(kind == TNIO_MPS || kind == TNIO_MPO, err,
            "a chain's kind is TNIO_MPS or TNIO_MPO, not %d", kind);
    TRY(check_constant("boundary", boundary, TNIO_INFINITE, err));
    REQUIRE(count > 0, err, "there must be a site");
    plain_sites self = {kind, boundary, count, .sites = sites};
    standard_roles(kind, &self.rank);
    for (int64_t i = 0; i < count; i++) {
        REQUIRE(sites[i], err, "site %" PRId64 " is NULL", i);
        int64_t rank = sites[i]->pattern->rank;
        if (rank != self.rank && rank != self.rank - outer_bonds(&self, i)) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "site %" PRId64 " has %" PRId64 " axes, and an %s has %" PRId64 "%s", i,
                        rank, kind == TNIO_MPS ? "MPS" : "MPO", self.rank,
                        boundary == TNIO_FINITE ? ", or one less at its ends" : "");
        }
    }
    axis_order order = {0};
    if (axes) {
        TRY(parse_order(&self, axes, &order, err));
        TRY(check_order(&self, &order, err));
    } else {
        TRY(find_order(&self, &order, err));
    }
    for (int64_t i = 0; i < count; i++) {
        axis_order own = order_at(&self, &order, i);
        memcpy(roles + i * MOST_AXES, own.roles, sizeof own.roles);
    }
    return TNIO_OK;
}
