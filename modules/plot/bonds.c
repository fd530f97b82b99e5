/* Bond dimensions as stacked bars, and their legend. */
#include <math.h>

#include "modules/plot/panels.h"

enum { MAX_COLOURS = 19, MAX_WIDE_COLUMNS = 100, LEAST_SLICE_HEIGHT = 3 };

/* One sector of a bond that is drawn. */
typedef struct slice {
    const int64_t *label;
    int64_t column, bond, dim;
    int64_t rank; /* of its value among those that the colours tell apart */
} slice;

/* Colours follow whole labels, or one kind's part of them. */
typedef struct colouring {
    const tnio_symmetry *whole, *symmetry;
    int64_t offset;
    int64_t num_values, values_per_colour, num_colours;
} colouring;

/* NULL for a bond without a leg, whose dimension is 1. */
static const tnio_leg *bond_leg(const tnio_chain *chain, int64_t bond) {
    return tnio_chain_leg(chain, bond - 1, TNIO_RIGHT);
}

int64_t bond_dim(const tnio_chain *chain, int64_t bond) {
    const tnio_leg *leg = bond_leg(chain, bond);
    return leg ? tnio_leg_dim(leg) : 1;
}

int64_t widest_bond(const tnio_chain *chain, int64_t first, int64_t end) {
    int64_t widest = first;
    for (int64_t bond = first + 1; bond < end; bond++) {
        widest = bond_dim(chain, bond) > bond_dim(chain, widest) ? bond : widest;
    }
    return widest;
}

/* Bonds that point against the first one get dual labels, so that a colour keeps its meaning. */
static tnio_status collect_slices(const tnio_chain *chain, bond_axis axis, buffer *slices,
                                  buffer *labels, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    int64_t width = tnio_symmetry_width(symmetry);
    int32_t first_sign = tnio_leg_sign(bond_leg(chain, 1)) > 0 ? 1 : -1;
    for (int64_t column = 0; column < axis.columns; column++) {
        int64_t bond =
            widest_bond(chain, first_bond_of(axis, column), first_bond_of(axis, column + 1));
        const tnio_leg *leg = bond_leg(chain, bond);
        for (int64_t i = 0; i < (leg ? tnio_leg_num_sectors(leg) : 1); i++) {
            slice item = {.column = column, .bond = bond, .dim = leg ? tnio_leg_dims(leg)[i] : 1};
            int64_t *label = buffer_extend(labels, width * (int64_t)sizeof *label);
            TRY_MEMORY(label && buffer_append(slices, &item, sizeof item), err);
            if (!leg) {
                TRY(tnio_sector_unit(symmetry, label, err));
            } else if (width > 0 && tnio_leg_sign(leg) != first_sign) {
                TRY(tnio_sector_dual(symmetry, tnio_leg_labels(leg) + i * width, label, err));
            } else if (width > 0) {
                memcpy(label, tnio_leg_labels(leg) + i * width, (size_t)width * sizeof *label);
            }
        }
    }
    for (int64_t i = 0; i < BUFFER_COUNT(slices, slice); i++) {
        ((slice *)slices->data)[i].label = (const int64_t *)labels->data + i * width;
    }
    return TNIO_OK;
}

static int by_value(const void *a, const void *b, void *user) {
    const colouring *colours = user;
    return tnio_sector_compare(colours->symmetry, ((const slice *)a)->label + colours->offset,
                               ((const slice *)b)->label + colours->offset);
}

static int by_place(const void *left, const void *right, void *user) {
    const slice *a = left;
    const slice *b = right;
    int64_t order = a->column != b->column ? a->column - b->column : a->rank - b->rank;
    return order != 0 ? (order > 0) - (order < 0)
                      : tnio_sector_compare(((const colouring *)user)->whole, a->label, b->label);
}

/* Sorts the slices by value, and ranks them. */
static colouring colour_by(const tnio_symmetry *whole, const tnio_symmetry *part, int64_t offset,
                           slice *slices, int64_t count) {
    colouring self = {.whole = whole, .symmetry = part, .offset = offset};
    qsort_r(slices, (size_t)count, sizeof *slices, by_value, &self);
    for (int64_t i = 0; i < count; i++) {
        self.num_values += i == 0 || by_value(&slices[i - 1], &slices[i], &self) != 0;
        slices[i].rank = self.num_values - 1;
    }
    self.values_per_colour = (self.num_values + MAX_COLOURS - 1) / MAX_COLOURS;
    self.num_colours = (self.num_values + self.values_per_colour - 1) / self.values_per_colour;
    return self;
}

static bool tells_more(colouring a, colouring b) {
    if (a.num_values == 1 || b.num_values == 1) {
        return a.num_values > b.num_values;
    }
    return a.values_per_colour != b.values_per_colour ? a.values_per_colour < b.values_per_colour
                                                      : a.num_values > b.num_values;
}

/* A product with too many sectors for a legend is coloured by the kind that fits one best. */
static colouring choose_colours(const tnio_symmetry *symmetry, slice *slices, int64_t count) {
    colouring best = colour_by(symmetry, symmetry, 0, slices, count);
    if (best.values_per_colour == 1 || tnio_symmetry_num_kinds(symmetry) == 1) {
        return best;
    }
    for (int64_t i = 0, offset = 0; i < tnio_symmetry_num_kinds(symmetry); i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        colouring candidate = colour_by(symmetry, kind, offset, slices, count);
        best = i == 0 || tells_more(candidate, best) ? candidate : best;
        offset += tnio_symmetry_width(kind);
    }
    return colour_by(symmetry, best.symmetry, best.offset, slices, count);
}

static int64_t colour_index(const colouring *colours, const slice *item) {
    return item->rank / colours->values_per_colour;
}

/* A few colours keep away from the ramp's harsh ends. */
static svg_colour colour_of(const colouring *colours, const slice *item) {
    double count = (double)colours->num_colours;
    return svg_ramp(count == 1 ? 0.35 : ((double)colour_index(colours, item) + 0.5) / count);
}

/* The slices are in the order of their values. The legend runs upward, as the stacks do. */
static void draw_legend(buffer *svg, const colouring *colours, const slice *slices, int64_t count,
                        svg_box box, tnio_error **err) {
    svg_text(svg, box.x, box.y, (svg_style){.bold = true, .room = box.width},
             charge_names(colours->symmetry).text);
    double pitch = fmin(18, (box.height - 12) / (double)colours->num_colours);
    for (int64_t first = 0, last = 0; first < count; first = ++last) {
        int64_t index = colour_index(colours, &slices[first]);
        while (last + 1 < count && colour_index(colours, &slices[last + 1]) == index) {
            last++;
        }
        svg_phrase name =
            sector_phrase(colours->symmetry, slices[first].label + colours->offset, err);
        if (slices[last].rank != slices[first].rank) {
            name = svg_format(
                "%s to %s", name.text,
                sector_phrase(colours->symmetry, slices[last].label + colours->offset, err).text);
        }
        svg_key(svg, box.x, box.y + 4 + pitch * (double)(colours->num_colours - index), box.width,
                colour_of(colours, &slices[first]).text, NULL, name.text);
    }
}

/* The slices are in the order of their places. Those of one colour are merged where they would be
 * too small to tell apart, which bounds the picture's size. */
static void draw_bars(buffer *svg, const colouring *colours, const slice *slices, int64_t count,
                      bond_axis axis, svg_box box, double top, tnio_error **err) {
    bool is_wide = axis.columns <= MAX_WIDE_COLUMNS;
    double scale = box.height / top;
    double y = 0;
    svg_markup(svg, "<g%s>\n", is_wide ? "" : " shape-rendering=\"crispEdges\"");
    for (const slice *first = slices, *end = NULL; first < slices + count; first = end) {
        int64_t dim = first->dim;
        int64_t sectors = 1;
        for (end = first + 1; end < slices + count && end->column == first->column &&
                              colour_index(colours, end) == colour_index(colours, first);
             end++) {
            bool is_new = tnio_sector_compare(colours->whole, end[-1].label, end->label) != 0;
            if (is_new && is_wide && scale * (double)min_i64(dim, end->dim) >= LEAST_SLICE_HEIGHT) {
                break;
            }
            dim += end->dim;
            sectors += is_new;
        }
        double height = scale * (double)dim;
        y = (first == slices || first[-1].column != first->column ? box.y + box.height : y) -
            height;
        double left = bond_x(axis, box, (double)first_bond_of(axis, first->column) - 0.5);
        double right = bond_x(axis, box, (double)first_bond_of(axis, first->column + 1) - 0.5);
        double width = is_wide ? fmin(0.86 * (right - left), 80) : right - left;
        svg_phrase what =
            sectors > 1 ? svg_format(", %" PRId64 " sectors", sectors)
            : tnio_symmetry_width(colours->whole) > 0
                ? svg_format(", sector %s", sector_phrase(colours->whole, first->label, err).text)
                : (svg_phrase){""};
        svg_rect(svg, (svg_box){(left + right - width) / 2, y, width, height},
                 colour_of(colours, first).text, is_wide && height >= 1.5 ? SVG_PAPER : NULL,
                 svg_format("bond %" PRId64 "%s: %" PRId64, first->bond, what.text, dim).text);
    }
    svg_markup(svg, "</g>\n");
}

tnio_status draw_bonds(buffer *svg, const tnio_chain *chain, bond_axis axis, svg_box box,
                       svg_box legend, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    SCOPED_BUFFER(slices);
    SCOPED_BUFFER(labels);
    TRY(collect_slices(chain, axis, &slices, &labels, err));
    int64_t count = BUFFER_COUNT(&slices, slice);
    double top =
        svg_value_axis(svg, box, (double)bond_dim(chain, widest_bond(chain, 1, axis.bonds + 1)), 1,
                       tnio_symmetry_is_abelian(symmetry) ? "bond dimension" : "multiplets");
    if (count == 0) {
        return TNIO_OK;
    }
    colouring colours = choose_colours(symmetry, slices.data, count);
    if (tnio_symmetry_num_kinds(symmetry) > 0) {
        draw_legend(svg, &colours, slices.data, count, legend, err);
    }
    qsort_r(slices.data, (size_t)count, sizeof(slice), by_place, &colours);
    draw_bars(svg, &colours, slices.data, count, axis, box, top, err);
    return tnio_error_status(*err);
}
