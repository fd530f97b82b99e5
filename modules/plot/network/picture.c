/* The picture of a network: its heading, its scale and its legend. */
#include <tnio/plot.h>

#include "modules/plot/network/drawing.h"

enum {
    MOST_HEIGHT = 760,
    MOST_SPACING = 90,
    LEAST_LABELLED_SPACING = 44,
    MOST_ELEMENTS = 3000,
    MOST_FINE_MARKS = 21000, /* of one sort. So many fit the bytes of an ink */
    COARSE_SPACING = 10,
    LEGEND_LINE = 20
};

/* Turns the places into pixels, with room for the stubs around them. */
static void fit_to_sheet(graph *self, drawing *out) {
    bounds box = bounds_of(self->places, NULL, self->num_vertices);
    double spacing = spacing_of(self->places, NULL, self->num_vertices);
    spacing = spacing > 0 ? spacing : 1;
    double border = spacing * (tnio_network_num_translations(self->network) > 0 ? 1.1 : 0.75);
    point size = box.size + 2 * border * (1 + I);
    double scale = fmin(MOST_SPACING / spacing,
                        fmin((WIDTH - 2 * SVG_MARGIN) / creal(size), MOST_HEIGHT / cimag(size)));
    point middle = WIDTH / 2.0 + I * (SVG_HEADING_HEIGHT + scale * cimag(size) / 2);
    out->is_coarse =
        scale * spacing < COARSE_SPACING &&
        max_i64(self->num_vertices, max_i64(self->num_links, self->num_stubs)) > MOST_FINE_MARKS;
    for (int64_t i = 0; i < self->num_vertices; i++) {
        point place = middle + scale * (self->places[i] - box.corner - box.size / 2);
        point cell =
            round(creal(place) / COARSE_SPACING) + I * round(cimag(place) / COARSE_SPACING);
        self->places[i] = out->is_coarse ? COARSE_SPACING * cell : place;
    }
    out->pen->is_large = self->num_vertices + self->num_links + self->num_stubs > MOST_ELEMENTS;
    out->spacing = out->is_coarse ? COARSE_SPACING : scale * spacing;
    out->height = SVG_HEADING_HEIGHT + (int)ceil(scale * cimag(size));
    out->has_labels = !out->pen->is_large && out->spacing >= LEAST_LABELLED_SPACING;
    out->pen->radius = fmax(out->pen->is_large ? 1 : 2, 0.2 * out->spacing);
}

static int compare_dims(const void *a, const void *b) {
    return compare_integers(a, b, 1);
}

/* Each dimension of a bond is a class of its own, or if there are many, each range of them. */
static tnio_status classify_bonds(drawing *self, tnio_error **err) {
    const tnio_network *network = self->graph->network;
    SCOPED_ARRAY(int64_t, dims);
    TRY_ALLOCATE(dims, tnio_network_num_edges(network), err);
    int64_t count = 0;
    for (int64_t i = 0; i < tnio_network_num_edges(network); i++) {
        int64_t ends = 0;
        tnio_network_ends(network, i, &ends);
        if (ends > 1) {
            dims[count++] = self->graph->dims[i];
        }
    }
    qsort(dims, (size_t)count, sizeof *dims, compare_dims);
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        if (distinct == 0 || dims[distinct - 1] != dims[i]) {
            dims[distinct++] = dims[i];
        }
    }
    int classes = self->pen->num_classes = (int)min_i64(distinct, NUM_BOND_INKS);
    for (int i = 0; i < classes; i++) {
        self->least_dims[i] = dims[i * distinct / classes];
        self->most_dims[i] = dims[(i + 1) * distinct / classes - 1];
    }
    return TNIO_OK;
}

static svg_phrase summarise(const drawing *self) {
    const tnio_network *network = self->graph->network;
    const tnio_symmetry *symmetry = tnio_network_symmetry(network);
    bool is_finite = tnio_network_num_translations(network) == 0;
    int classes = self->pen->num_classes;
    svg_phrase widest =
        classes == 0
            ? (svg_phrase){""}
            : svg_format(", bond dimension up to %" PRId64 "%s", self->most_dims[classes - 1],
                         tnio_symmetry_is_abelian(symmetry) ? "" : " in multiplets");
    return svg_format("%s network, %s%s, %s, %s%s", is_finite ? "Finite" : "Infinite",
                      count_phrase(tnio_network_num_nodes(network), "node").text,
                      is_finite ? "" : " in a unit cell",
                      count_phrase(tnio_network_num_outputs(network), "output").text,
                      symmetry_phrase(symmetry).text, widest.text);
}

static svg_phrase meaning_of(const drawing *self, ink which) {
    static const char *const meanings[NUM_INKS] = {[INK_CELL] = "into another cell",
                                                   [INK_SUM] = "summed alone",
                                                   [INK_OUTPUT] = "output",
                                                   [INK_WEIGHTS] = "weights",
                                                   [INK_HUB] = "hyperedge"};
    if (which >= INK_CELL) {
        return svg_format("%s", meanings[which]);
    }
    int64_t least = self->least_dims[which - INK_BOND];
    int64_t most = self->most_dims[which - INK_BOND];
    return least == most ? svg_format("dimension %" PRId64, most)
                         : svg_format("dimension %" PRId64 " to %" PRId64, least, most);
}

/* Returns where it ends. */
static double draw_legend(const drawing *self, buffer *svg) {
    double x = SVG_MARGIN;
    double y = self->height + LEGEND_LINE;
    for (ink which = INK_BOND; which <= INK_HUB; which++) {
        bool is_bent = which < INK_CELL && self->pen->counts[which - NUM_BOND_INKS] > 0;
        if (self->pen->counts[which] == 0 && !is_bent) {
            continue;
        }
        svg_phrase meaning = meaning_of(self, which);
        double width = 26 + svg_text_width(meaning.text);
        if (x + width > WIDTH - SVG_MARGIN) {
            x = SVG_MARGIN;
            y += LEGEND_LINE;
        }
        pen_sample(self->pen, which, x + 10 + I * y, svg);
        svg_text(svg, x + 26, y, (svg_style){0}, meaning.text);
        x += width + 14;
    }
    return y + LEGEND_LINE / 2.0;
}

static svg_phrase remark_on(const drawing *self, int64_t placed) {
    const graph *all = self->graph;
    bool has_positions = tnio_value_get(tnio_network_attributes(all->network), "positions") != NULL;
    svg_phrase places =
        !has_positions || placed == all->num_nodes ? (svg_phrase){""}
        : placed == 0
            ? svg_format("The stored positions are too few, or do not tell the nodes apart. ")
            : svg_format("No position is stored for %s. ",
                         count_phrase(all->num_nodes - placed, "node").text);
    int64_t bent = 0;
    for (ink which = INK_BENT; which < INK_BOND; which++) {
        bent += self->pen->counts[which];
    }
    svg_phrase curves = svg_format("Pale curves: %s that would lie behind other edges or nodes. ",
                                   count_phrase(bent, "edge").text);
    return svg_format("%s%s%s%s", places.text, bent > 0 ? curves.text : "",
                      self->is_coarse ? "A dot may be several nodes. " : "",
                      self->pen->is_full ? "It has too many edges to draw them all." : "");
}

tnio_status tnio_plot_network(const tnio_network *self, const char *title,
                              const tnio_options *options, char **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED(job, job);
    SCOPED_GRAPH(all);
    SCOPED_PEN(marks);
    SCOPED_BUFFER(legend);
    SCOPED_BUFFER(svg);
    drawing sheet = {.graph = &all, .pen = &marks};
    title = title ? title : "The graph of the network";
    TRY(tnio_job_new(tnio_symmetry_context(tnio_network_symmetry(self)), options, 0, &job, err));
    TRY(graph_build(self, &all, err));
    TRY(classify_bonds(&sheet, err));
    svg_phrase summary = summarise(&sheet);
    if (all.num_nodes == 0) {
        return empty_picture(title, summary.text, "There is no node to draw.", out, err);
    }

    int64_t placed = 0;
    TRY(use_positions(&all, &placed, err));
    if (placed == 0) {
        TRY(lay_out(&all, job, err));
    }
    TRY(tnio_job_advance(job, 0, err));
    fit_to_sheet(&all, &sheet);
    TRY(draw_graph(&sheet, err));

    svg_phrase remark = remark_on(&sheet, placed);
    svg_box remark_box = {SVG_MARGIN, draw_legend(&sheet, &legend), WIDTH - 2 * SVG_MARGIN,
                          SVG_LINE_HEIGHT * ceil(svg_text_width(remark.text) / (0.85 * WIDTH))};
    svg_phrase description =
        svg_format("%s. Circles are its nodes, and lines its edges. %s", summary.text, remark.text);
    svg_begin(&svg, WIDTH, remark_box.y + remark_box.height + 10, title, summary.text,
              description.text);
    pen_finish(&marks, &svg);
    TRY_MEMORY(!legend.failed, err);
    buffer_append(&svg, legend.data, legend.size);
    svg_paragraph(&svg, remark_box, remark.text);
    return finish_picture(&svg, out, err);
}
