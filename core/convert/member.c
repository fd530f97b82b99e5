/* Which member of a state's multiplet a restriction keeps: the highest, or the one that the option
 * "member" names by its charges. */
#include <math.h>

#include "core/convert/expand.h"
#include "core/convert/lists.h"
#include "core/convert/steps.h"

enum { LISTED_MEMBERS = 12 };

/* The states that the indices of an edge stand for. */
typedef struct multiplet {
    const tnio_coupler *coupler;
    int64_t label[TNIO_MAX_LABEL_WIDTH];
    int64_t count;
    int64_t *weights; /* what the physical legs of each member add up to */
    /* The columns of those that the non-Abelian kinds give. */
    int64_t num_charges;
    int64_t columns[TNIO_MAX_LABEL_WIDTH];
    const tnio_charge *charges[TNIO_MAX_LABEL_WIDTH];
} multiplet;

static void multiplet_clear(multiplet *self) {
    free(self->weights);
}

static const int64_t *weight_of(const multiplet *self, int64_t member) {
    return self->weights + member * self->coupler->subgroup->width;
}

static int64_t scale_of(const multiplet *self, int64_t charge) {
    return max_i64(self->charges[charge]->scale, 1);
}

/* How many members before `end` have the weight of `member`. */
static int64_t count_alike(const multiplet *self, int64_t member, int64_t end) {
    int64_t count = 0;
    for (int64_t k = 0; k < end; k++) {
        count += compare_integers(weight_of(self, k), weight_of(self, member),
                                  self->coupler->subgroup->width) == 0;
    }
    return count;
}

/* As the option takes it, such as "Sz=-1/2", or "0,0#2" for the second of that weight. */
static void append_member(const multiplet *self, int64_t member, buffer *out) {
    for (int64_t i = 0; i < self->num_charges; i++) {
        const char *name = self->charges[i]->name;
        int64_t value = weight_of(self, member)[self->columns[i]];
        int64_t scale = scale_of(self, i);
        buffer_printf(out, "%s%s%s%" PRId64, i ? "," : "", name ? name : "", name ? "=" : "",
                      value % scale ? value : value / scale);
        if (value % scale) {
            buffer_printf(out, "/%" PRId64, scale);
        }
    }
    if (self->num_charges == 0 || count_alike(self, member, self->count) > 1) {
        buffer_printf(out, "#%" PRId64, count_alike(self, member, member) + 1);
    }
}

/* Gives NaN unless it is a number or a fraction, maybe after the charge's name. */
static tnio_status parse_charge(const multiplet *self, int64_t charge, char *text, double *out,
                                tnio_error **err) {
    char *equals = strchr(text, '=');
    *out = NAN;
    if (equals) {
        text[strcspn(text, " =")] = '\0';
        const char *name = self->charges[charge]->name;
        if (!name || !equal_ignoring_case(text, name)) {
            return TNIO_OK;
        }
        text = equals + 1;
    }
    int64_t divisor = 1;
    char *slash = strchr(text, '/');
    SCOPED(value, number);
    if (slash && (!parse_integer(slash + 1, &divisor) || divisor < 1)) {
        return TNIO_OK;
    }
    TRY_MEMORY(tnio_value_parse(self->coupler->symmetry->ctx, text, (int64_t)strcspn(text, "/"),
                                TNIO_YAML, &number, NULL) != TNIO_ERR_MEMORY,
               err);
    if (number && (number->type == TNIO_INT || number->type == TNIO_FLOAT)) {
        *out = tnio_value_float(number) * (double)scale_of(self, charge) / (double)divisor;
    }
    return TNIO_OK;
}

/* Leaves `*out` at -1 if no member has that name. */
static tnio_status find_named(const multiplet *self, const char *option, int64_t *out,
                              tnio_error **err) {
    SCOPED_BUFFER(text);
    SCOPED_TEXT_LIST(items);
    for (const char *at = option; *at && *at != '#'; at++) {
        buffer_append(&text, at, !strchr("()[]", *at));
    }
    TRY_MEMORY(!text.failed, err);
    TRY(text_list_split(&items, buffer_text(&text), ',', err));
    int64_t number = 1;
    const char *mark = strchr(option, '#');
    *out = -1;
    if ((mark && !parse_integer(mark + 1, &number)) ||
        (self->num_charges ? items.count != self->num_charges : text.size > 0)) {
        return TNIO_OK;
    }
    double wanted[TNIO_MAX_LABEL_WIDTH];
    for (int64_t i = 0; i < self->num_charges; i++) {
        TRY(parse_charge(self, i, items.items[i], &wanted[i], err));
    }
    for (int64_t k = 0, found = 0; k < self->count; k++) {
        bool matches = true;
        for (int64_t i = 0; i < self->num_charges; i++) {
            matches &= fabs((double)weight_of(self, k)[self->columns[i]] - wanted[i]) < 1e-9;
        }
        *out = matches && ++found == number ? k : *out;
    }
    return TNIO_OK;
}

/* The first whose weights equal the label, where those have one width. Else the very first. */
static int64_t find_highest(const multiplet *self) {
    for (int64_t k = 0; k < self->count; k++) {
        bool is_highest = true;
        for (int64_t i = 0; i < self->coupler->symmetry->num_kinds; i++) {
            const coupled_kind *part = &self->coupler->kinds[i];
            is_highest &= part->kind->is_abelian || part->weight_width != part->kind->width ||
                          compare_integers(weight_of(self, k) + part->weight_at,
                                           self->label + part->at, part->weight_width) == 0;
        }
        if (is_highest) {
            return k;
        }
    }
    return 0;
}

/* Adds what an edge of one multiplet brings to the physical legs. */
static tnio_status add_edge(multiplet *self, tnio_coupler *coupler, const tnio_leg *edge,
                            bool is_inverted, tnio_error **err) {
    const tnio_symmetry *subgroup = coupler->subgroup;
    bool is_dual = leg_is_negative(edge) == is_inverted;
    const int64_t *weights = NULL;
    int64_t count = 0;
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    TRY(tnio_coupler_weights(coupler, edge->labels, &count, &weights, err));
    for (int64_t k = 0; k < self->count; k++) {
        const int64_t *own = weights + k % count * subgroup->width;
        int64_t *sum = self->weights + k * subgroup->width;
        sector_dual(subgroup, own, dual);
        TRY(tnio_sector_add(subgroup, sum, is_dual ? dual : own, sum, err));
    }
    SCOPED_BUFFER(rows);
    sector_dual(edge->symmetry, edge->labels, dual);
    TRY(sector_fuse(edge->symmetry, self->label, is_dual ? dual : edge->labels, &rows,
                    &(int64_t){INT64_MAX}, err));
    if (rows.size > 0) {
        copy_integers(self->label, rows.data, edge->symmetry->width);
    }
    return TNIO_OK;
}

static tnio_status describe_multiplet(multiplet *self, tnio_coupler *coupler,
                                      const tnio_chain *chain, tnio_error **err) {
    int64_t width = coupler->subgroup->width;
    TRY_ALLOCATE(self->weights, self->count * width, err);
    sector_unit(chain->symmetry, self->label);
    for (int64_t k = 0; k < self->count; k++) {
        sector_unit(coupler->subgroup, self->weights + k * width);
    }
    for (int side = 0; side < 2; side++) {
        const tnio_leg *edge = chain_edge(chain, side ? TNIO_RIGHT : TNIO_LEFT);
        if (edge) {
            TRY(add_edge(self, coupler, edge, chain_is_inverted(chain), err));
        }
    }
    for (int64_t i = 0; i < chain->symmetry->num_kinds; i++) {
        const coupled_kind *part = &coupler->kinds[i];
        for (int64_t k = 0; !part->kind->is_abelian && k < part->weight_width; k++) {
            const tnio_charge *charge = part->data->charge(part->kind->params, k);
            if (!charge) {
                return FAIL(err, TNIO_ERR_PLUGIN, "\"%s\" has lost a charge", part->data->id);
            }
            self->columns[self->num_charges] = part->weight_at + k;
            self->charges[self->num_charges++] = charge;
        }
    }
    return TNIO_OK;
}

static tnio_status fail_unknown(const multiplet *self, const char *option, tnio_error **err) {
    SCOPED_BUFFER(text);
    for (int64_t k = 0; k < min_i64(self->count, LISTED_MEMBERS); k++) {
        buffer_append_text(&text, k ? "; " : "");
        append_member(self, k, &text);
    }
    return FAIL(err, TNIO_ERR_OPTION, "member: the state has no \"%.80s\"; its members are %s%s",
                option, buffer_text(&text), self->count > LISTED_MEMBERS ? " and more" : "");
}

/* 0 if it has several multiplets. */
static tnio_status count_edge(tnio_coupler *coupler, const tnio_leg *edge, int64_t *out,
                              tnio_error **err) {
    const int64_t *weights = NULL;
    *out = !edge;
    return edge && edge->dim == 1 ? tnio_coupler_weights(coupler, edge->labels, out, &weights, err)
                                  : TNIO_OK;
}

tnio_status choose_member(shaping *self, tnio_coupler *coupler, const tnio_chain *chain,
                          chosen_member *out, tnio_error **err) {
    const char *option = job_yielding_option(self->job, "member");
    int64_t left = 0;
    int64_t right = 0;
    *out = (chosen_member){.count = 1};
    if (option && equal_ignoring_case(option, "all")) {
        return TNIO_OK;
    }
    if (chain->boundary == TNIO_FINITE && chain_length(chain) > 0) {
        TRY(count_edge(coupler, chain_edge(chain, TNIO_LEFT), &left, err));
        TRY(count_edge(coupler, chain_edge(chain, TNIO_RIGHT), &right, err));
    }
    if (min_i64(left, right) != 1) {
        return option
                   ? FAIL(err, TNIO_ERR_OPTION,
                          "member: the state is not one multiplet, as both its ends are open, or "
                          "one has several sectors")
                   : TNIO_OK;
    }
    __attribute__((cleanup(multiplet_clear)))
    multiplet states = {.coupler = coupler, .count = left * right};
    TRY(describe_multiplet(&states, coupler, chain, err));
    *out = (chosen_member){left > 1 ? TNIO_LEFT : TNIO_RIGHT, find_highest(&states), states.count};
    if (option) {
        TRY(find_named(&states, option, &out->index, err));
        return out->index < 0 ? fail_unknown(&states, option, err) : TNIO_OK;
    }
    if (states.count == 1) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(text);
    sector_append_text(chain->symmetry, states.label, &text);
    buffer_printf(&text, ", of %" PRId64 " members; this is the one with ", states.count);
    append_member(&states, out->index, &text);
    return shaping_note(self, err,
                        "the state is the multiplet %s, and the option member names another",
                        buffer_text(&text));
}
