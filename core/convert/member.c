/* Which member of a state's multiplet a restriction keeps: the highest, or the one that the option
 * "member" names by its charges. */
#include <math.h>

#include "core/convert/expand.h"
#include "core/convert/lists.h"
#include "core/convert/steps.h"

enum { LISTED_MEMBERS = 12 };

/* The charges of a coupler's subgroup that tell members apart: those of its non-Abelian kinds. */
typedef struct member_charges {
    int64_t count;
    int64_t columns[TNIO_MAX_LABEL_WIDTH];
    const tnio_charge *items[TNIO_MAX_LABEL_WIDTH];
} member_charges;

static tnio_status list_charges(const tnio_coupler *coupler, member_charges *out,
                                tnio_error **err) {
    out->count = 0;
    for (int64_t i = 0; i < coupler->symmetry->num_kinds; i++) {
        const coupled_kind *part = &coupler->kinds[i];
        for (int64_t k = 0; !part->kind->is_abelian && k < part->weight_width; k++) {
            const tnio_charge *charge = part->data->charge(part->kind->params, k);
            if (!charge) {
                return FAIL(err, TNIO_ERR_PLUGIN, "\"%s\" has lost a charge", part->data->id);
            }
            out->columns[out->count] = part->weight_at + k;
            out->items[out->count++] = charge;
        }
    }
    return TNIO_OK;
}

static int64_t scale_of(const tnio_charge *charge) {
    return max_i64(charge->scale, 1);
}

static void append_charges(const member_charges *self, const int64_t *weight, buffer *out) {
    for (int64_t i = 0; i < self->count; i++) {
        const char *name = self->items[i]->name;
        int64_t value = weight[self->columns[i]];
        int64_t scale = scale_of(self->items[i]);
        buffer_printf(out, "%s%s%s%" PRId64, i ? "," : "", name ? name : "", name ? "=" : "",
                      value % scale ? value : value / scale);
        if (value % scale) {
            buffer_printf(out, "/%" PRId64, scale);
        }
    }
}

tnio_status tnio_coupler_print_member(const tnio_coupler *self, const int64_t *weight, char **out,
                                      tnio_error **err) {
    ENTER_OUT(err, out, self);
    TRY(check_array("weight", weight, self->subgroup->width, err));
    member_charges charges;
    buffer text = {0};
    TRY(list_charges(self, &charges, err));
    append_charges(&charges, weight, &text);
    *out = buffer_take(&text);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}

/* The states that the indices of an edge stand for. */
typedef struct multiplet {
    const tnio_coupler *coupler;
    int64_t label[TNIO_MAX_LABEL_WIDTH];
    int64_t count;
    int64_t *weights; /* what the physical legs of each member add up to */
    member_charges charges;
} multiplet;

static void multiplet_clear(multiplet *self) {
    free(self->weights);
}

static const int64_t *weight_of(const multiplet *self, int64_t member) {
    return self->weights + member * self->coupler->subgroup->width;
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
    append_charges(&self->charges, weight_of(self, member), out);
    if (self->charges.count == 0 || count_alike(self, member, self->count) > 1) {
        buffer_printf(out, "#%" PRId64, count_alike(self, member, member) + 1);
    }
}

/* Gives NaN unless it is a number or a fraction, maybe after the charge's name. */
static tnio_status parse_charge(const multiplet *self, int64_t charge, char *text, double *out,
                                tnio_error **err) {
    const tnio_charge *own = self->charges.items[charge];
    int64_t scale = scale_of(own);
    char *equals = strchr(text, '=');
    *out = NAN;
    if (equals) {
        /* The subgroup's own name for it, such as "2*Sz", counts labels. */
        char *name = text;
        text[strcspn(text, " =")] = '\0';
        if (strtoll(text, &name, 10) == scale && *name == '*') {
            scale = 1;
            text = name + 1;
        }
        if (!own->name || !equal_ignoring_case(text, own->name)) {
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
        *out = tnio_value_float(number) * (double)scale / (double)divisor;
    }
    return TNIO_OK;
}

/* Leaves `*out` at -1 unless just one member has that name. */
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
        (self->charges.count ? items.count != self->charges.count : text.size > 0)) {
        return TNIO_OK;
    }
    double wanted[TNIO_MAX_LABEL_WIDTH];
    for (int64_t i = 0; i < self->charges.count; i++) {
        TRY(parse_charge(self, i, items.items[i], &wanted[i], err));
    }
    for (int64_t k = 0, found = 0; k < self->count; k++) {
        bool matches = true;
        for (int64_t i = 0; i < self->charges.count; i++) {
            matches &=
                fabs((double)weight_of(self, k)[self->charges.columns[i]] - wanted[i]) < 1e-9;
        }
        *out = matches && ++found == number ? k : *out;
    }
    if (!mark && *out >= 0 && count_alike(self, *out, self->count) > 1) {
        *out = -1;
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
                            bool is_conjugated, tnio_error **err) {
    const tnio_symmetry *subgroup = coupler->subgroup;
    const int64_t *weights = NULL;
    int64_t count = 0;
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    TRY(tnio_coupler_weights(coupler, edge->labels, &count, &weights, err));
    for (int64_t k = 0; k < self->count; k++) {
        const int64_t *own = weights + k % count * subgroup->width;
        int64_t *sum = self->weights + k * subgroup->width;
        sector_dual(subgroup, own, dual);
        TRY(tnio_sector_add(subgroup, sum, is_conjugated ? dual : own, sum, err));
    }
    SCOPED_BUFFER(rows);
    sector_dual(edge->symmetry, edge->labels, dual);
    TRY(sector_fuse(edge->symmetry, self->label, is_conjugated ? dual : edge->labels, &rows,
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
            TRY(add_edge(self, coupler, edge, chain_conjugates_edge(chain, edge), err));
        }
    }
    return list_charges(coupler, &self->charges, err);
}

/* The indices of such an edge stand for conjugated members, whose relative phases are not the usual
 * ones. With the other dual flag and the dual label, the same blocks give the usual members. */
static tnio_status turn_edge(shaping *self, tnio_chain *chain, int32_t role, tnio_error **err) {
    int64_t index = role == TNIO_LEFT ? 0 : chain_length(chain) - 1;
    SCOPED_EDIT(edit);
    TRY(edit_identity(&edit, chain_site(chain, index)->tensor, err));
    axis_edit *edge = &edit.axes[tnio_chain_axis(chain, index, role)];
    edge->direction ^= TNIO_DUAL;
    edit_conjugate_labels(&edit, edge);
    return shaping_apply(self, &edit, &chain_site(chain, index)->tensor, err);
}

/* What gives a member of a turned edge the phase that it had as an index of the old one. */
static tnio_status find_old_phase(tnio_coupler *coupler, const tnio_leg *edge, int64_t member,
                                  double complex *out, tnio_error **err) {
    int64_t dual[TNIO_MAX_LABEL_WIDTH];
    int64_t unit[TNIO_MAX_LABEL_WIDTH];
    const tnio_coefficient *singlet = NULL;
    int64_t count = 0;
    double complex largest = 0;
    sector_dual(edge->symmetry, edge->labels, dual);
    sector_unit(edge->symmetry, unit);
    TRY(tnio_coupler_coefficients(coupler, edge->is_dual ? edge->labels : dual,
                                  edge->is_dual ? dual : edge->labels, unit, 0, &count, &singlet,
                                  err));
    for (const tnio_coefficient *item = singlet; item < singlet + count; item++) {
        double complex value = item->real + item->imaginary * I;
        if ((edge->is_dual ? item->a : item->b) == member && cabs(value) > cabs(largest)) {
            largest = edge->is_dual == (edge->direction == TNIO_OUT) ? value : conj(value);
        }
    }
    *out = largest == 0 ? 1 : largest / cabs(largest);
    return TNIO_OK;
}

static tnio_status fail_unknown(const multiplet *self, const char *option, tnio_error **err) {
    SCOPED_BUFFER(text);
    for (int64_t k = 0; k < min_i64(self->count, LISTED_MEMBERS); k++) {
        buffer_append_text(&text, k ? "; " : "");
        append_member(self, k, &text);
    }
    return FAIL(err, TNIO_ERR_OPTION, "member: \"%.80s\" does not name one; its members are %s%s",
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

tnio_status choose_member(shaping *self, tnio_coupler *coupler, tnio_chain *chain,
                          chosen_member *out, tnio_error **err) {
    const char *option = job_yielding_option(self->job, "member");
    int64_t left = 0;
    int64_t right = 0;
    *out = (chosen_member){.count = 1};
    if (option && equal_ignoring_case(option, "all")) {
        self->took_member = true;
        return TNIO_OK;
    }
    if (chain->boundary == TNIO_FINITE && chain_length(chain) > 0) {
        TRY(count_edge(coupler, chain_edge(chain, TNIO_LEFT), &left, err));
        TRY(count_edge(coupler, chain_edge(chain, TNIO_RIGHT), &right, err));
    }
    /* The option is then meant for another of the document's states. */
    if (self->has_company && left * right == 1) {
        return TNIO_OK;
    }
    self->took_member = true;
    if (min_i64(left, right) != 1) {
        return option
                   ? FAIL(err, TNIO_ERR_OPTION,
                          "member: the state is not one multiplet, as both its ends are open, or "
                          "one has several sectors")
                   : TNIO_OK;
    }
    __attribute__((cleanup(multiplet_clear)))
    multiplet states = {.coupler = coupler, .count = left * right};
    int32_t edge = left > 1 ? TNIO_LEFT : TNIO_RIGHT;
    bool turns = states.count > 1 && chain_conjugates_edge(chain, chain_edge(chain, edge));
    double complex phase = 1;
    if (turns) {
        TRY(turn_edge(self, chain, edge, err));
    }
    TRY(describe_multiplet(&states, coupler, chain, err));
    int64_t highest = find_highest(&states);
    if (turns) {
        TRY(find_old_phase(coupler, chain_edge(chain, edge), highest, &phase, err));
    }
    /* The members share the multiplet's norm, and the one that stays gets all of it. */
    *out = (chosen_member){edge, highest, states.count, phase * sqrt((double)states.count)};
    if (option) {
        TRY(find_named(&states, option, &out->index, err));
        return out->index < 0 ? fail_unknown(&states, option, err) : TNIO_OK;
    }
    if (states.count == 1) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(text);
    sector_append_text(chain->symmetry, states.label, &text);
    /* The highest member would be another state than the one that went in. */
    if (self->has_imposed) {
        return FAIL(
            err, TNIO_ERR_UNSUPPORTED,
            "%s cannot hold the multiplet %s that the state becomes; name one of its members "
            "with the option member",
            self->target, buffer_text(&text));
    }
    buffer_printf(&text, ", of %" PRId64 " members; this is its member ", states.count);
    append_member(&states, out->index, &text);
    return shaping_note(self, err,
                        "the state is the multiplet %s, and the option member names another",
                        buffer_text(&text));
}
