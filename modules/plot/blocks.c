/* The picture of a tensor's blocks. */
#include <float.h>
#include <math.h>
#include <tnio/plot.h>

#include "modules/plot/grid.h"

enum {
    LONG_SIDE = 480,
    SHORT_SIDE = 280,
    LABEL_ROOM = 84,
    LEGEND_WIDTH = 140,
    MAX_PATCHES = 2000, /* beyond this, blocks are merged into cells */
    CELL = 4,
    MAX_DECADES = 16
};

/* Where several meet in a cell, the last in this order shows. */
enum { FORBIDDEN, ABSENT, ZERO, FIRST_SHADE, SHADES = 64, NOT_FINITE = FIRST_SHADE + SHADES };

typedef struct drawing {
    buffer *svg;
    const tnio_tensor *tensor;
    const grid *grid;
    const double *norms;
    double least, most; /* the ends of the colour scale; 0 if no norm is positive and finite */
    bool is_logarithmic;
    svg_box box;
    uint8_t *cells; /* NULL while patches are drawn one by one */
} drawing;

/* ---- Norms ---- */

typedef struct norm_reader {
    const tnio_tensor *tensor;
    double *norms;
    int64_t block, remaining;
} norm_reader;

/* Scaled, so that huge and tiny numbers keep their norm. NaN stands for any that is not finite. */
static double add_to_norm(double norm, const double *values, int64_t count) {
    double largest = DBL_MIN;
    for (int64_t i = 0; i < count; i++) {
        largest = fabs(values[i]) > largest ? fabs(values[i]) : largest;
    }
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += (values[i] / largest) * (values[i] / largest);
    }
    return isnan(sum) || isnan(norm) ? NAN : fmin(DBL_MAX, hypot(norm, largest * sqrt(sum)));
}

static void add_to_norms(void *user, const double *pairs, int64_t count) {
    norm_reader *self = user;
    while (count > 0) {
        if (self->remaining == 0) {
            tnio_tensor_block(self->tensor, ++self->block, NULL, NULL, NULL, &self->remaining,
                              NULL);
            self->remaining /= tnio_tensor_scalar_size(self->tensor);
        }
        int64_t taken = min_i64(count, self->remaining);
        self->norms[self->block] = add_to_norm(self->norms[self->block], pairs, 2 * taken);
        pairs += 2 * taken;
        count -= taken;
        self->remaining -= taken;
    }
}

/* ---- Colours ---- */

static void choose_scale(drawing *self) {
    double least = DBL_MAX;
    for (int64_t block = 0; block < tnio_tensor_num_blocks(self->tensor); block++) {
        least = self->norms[block] > 0 ? fmin(least, self->norms[block]) : least;
        self->most = fmax(self->most, self->norms[block]);
    }
    self->is_logarithmic = self->most / 100 > least;
    self->least = self->is_logarithmic ? fmax(least, self->most * pow(10, -MAX_DECADES)) : 0;
}

/* From 0 to 1. */
static double scale_position(const drawing *self, double norm) {
    return self->is_logarithmic
               ? fmax(0, 1 - log(norm / self->most) / log(self->least / self->most))
               : norm / self->most;
}

static int shade_of(const drawing *self, double norm) {
    return isnan(norm) ? NOT_FINITE
           : norm == 0 ? ZERO
                       : FIRST_SHADE + (int)fmin(SHADES - 1, SHADES * scale_position(self, norm));
}

static svg_colour colour_of(int shade) {
    return shade == ABSENT       ? (svg_colour){"#d0d0d0"}
           : shade == ZERO       ? (svg_colour){"#fffbe0"}
           : shade == NOT_FINITE ? (svg_colour){"#e8500a"}
                                 : svg_ramp(1 - (shade - FIRST_SHADE) / (SHADES - 1.0));
}

/* ---- The grid ---- */

static svg_box place(const drawing *self, grid_span rows, grid_span columns) {
    double across = self->box.width / self->grid->columns.length;
    double down = self->box.height / self->grid->rows.length;
    return (svg_box){self->box.x + across * columns.start, self->box.y + down * rows.start,
                     fmax(1, across * columns.length), fmax(1, down * rows.length)};
}

static int cell_at(double offset) {
    return (int)fmin(fmax(0, offset), LONG_SIDE - 1) / CELL;
}

static void paint_cells(const drawing *self, svg_box patch, int shade) {
    double x = patch.x - self->box.x;
    double y = patch.y - self->box.y;
    for (int row = cell_at(y + 0.01); row <= cell_at(y + patch.height - 0.99); row++) {
        for (int column = cell_at(x + 0.01); column <= cell_at(x + patch.width - 0.99); column++) {
            uint8_t *cell = &self->cells[row * (LONG_SIDE / CELL) + column];
            *cell = shade > *cell ? (uint8_t)shade : *cell;
        }
    }
}

static void draw_cells(const drawing *self) {
    int columns = (int)self->box.width / CELL;
    svg_markup(self->svg, "<g shape-rendering=\"crispEdges\">\n");
    for (int row = 0; row < (int)self->box.height / CELL; row++) {
        const uint8_t *cells = self->cells + row * (LONG_SIDE / CELL);
        for (int first = 0, end = 0; first < columns; first = end) {
            while (end < columns && cells[end] == cells[first]) {
                end++;
            }
            if (cells[first] != FORBIDDEN) {
                svg_markup(self->svg, "<path d=\"M%g %gh%dv%dh-%dz\" fill=\"%s\"/>\n",
                           self->box.x + first * CELL, self->box.y + row * CELL,
                           (end - first) * CELL, CELL, (end - first) * CELL,
                           colour_of(cells[first]).text);
            }
        }
    }
    svg_markup(self->svg, "</g>\n");
}

/* The symmetry allows a block wherever rows and columns have the same sector. */
static void draw_allowed(const drawing *self) {
    const grid_group *rows = self->grid->rows.groups.data;
    const grid_group *columns = self->grid->columns.groups.data;
    for (int64_t i = 0, j = 0; i < BUFFER_COUNT(&self->grid->rows.groups, grid_group) &&
                               j < BUFFER_COUNT(&self->grid->columns.groups, grid_group);) {
        int order = tnio_sector_compare(tnio_tensor_symmetry(self->tensor), rows[i].sector,
                                        columns[j].sector);
        svg_box patch = place(self, rows[i].span, columns[j].span);
        if (order == 0 && self->cells) {
            paint_cells(self, patch, ABSENT);
        } else if (order == 0) {
            svg_rect(self->svg, patch, colour_of(ABSENT).text, NULL, NULL);
        }
        i += order <= 0;
        j += order >= 0;
    }
}

static void draw_block(const drawing *self, int64_t block) {
    grid_span rows = self->grid->rows.blocks[block];
    grid_span columns = self->grid->columns.blocks[block];
    svg_box patch = place(self, rows, columns);
    double norm = self->norms[block];
    int shade = shade_of(self, norm);
    if (self->cells) {
        paint_cells(self, patch, shade);
        return;
    }
    svg_phrase shape = svg_format("%.0f × %.0f", rows.length, columns.length);
    svg_phrase value = isnan(norm) ? svg_format("not finite") : svg_format("norm %.6g", norm);
    svg_rect(self->svg, patch, colour_of(shade).text,
             fmin(patch.width, patch.height) >= 3 ? SVG_INK : NULL,
             svg_format("block %" PRId64 ", %s: %s", block, shape.text, value.text).text);
    if (patch.height >= SVG_LINE_HEIGHT && patch.width >= svg_text_width(shape.text) + 2) {
        bool is_dark = shade >= FIRST_SHADE + SHADES / 2;
        svg_text(self->svg, patch.x + patch.width / 2, patch.y + patch.height / 2,
                 (svg_style){SVG_MIDDLE, 11, .colour = is_dark ? SVG_PAPER : "#000000"},
                 shade == NOT_FINITE ? "!" : shape.text);
    }
}

/* ---- Labels ---- */

static svg_phrase leg_names(const tnio_tensor *tensor, const grid_side *side) {
    int64_t count = BUFFER_COUNT(&side->axes, int64_t);
    svg_phrase names = svg_format("%s", count == 0 ? "no legs" : count == 1 ? "leg " : "legs ");
    for (int64_t i = 0; i < count; i++) {
        int64_t axis = ((const int64_t *)side->axes.data)[i];
        const char *name = tnio_value_text(tnio_leg_name(tnio_tensor_leg(tensor, axis)));
        names = svg_format("%s%s%s", names.text, i ? ", " : "",
                           name && *name ? name : svg_format("%" PRId64, axis).text);
    }
    return names;
}

static double widest_sector(const drawing *self, const grid_side *side, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(self->tensor);
    const grid_group *groups = side->groups.data;
    double widest = 0;
    for (int64_t i = 0;
         tnio_symmetry_width(symmetry) > 0 && i < BUFFER_COUNT(&side->groups, grid_group); i++) {
        widest = fmax(widest, svg_text_width(sector_phrase(symmetry, groups[i].sector, err).text));
    }
    return fmin(widest + 1, LABEL_ROOM);
}

/* Grid lines and sectors, as many as there is room for. `depth` is the sectors' extent away from
 * the grid. */
static void label_side(const drawing *self, const grid_side *side, double depth, bool upward,
                       tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(self->tensor);
    const grid_group *groups = side->groups.data;
    bool is_rows = side == &self->grid->rows;
    svg_box box = self->box;
    double scale = (is_rows ? box.height : box.width) / side->length;
    double pitch = is_rows || upward ? SVG_FONT_SIZE + 1 : widest_sector(self, side, err) + 6;
    double last_label = -INFINITY;
    double last_line = 0;
    for (int64_t i = 0;
         tnio_symmetry_width(symmetry) > 0 && i < BUFFER_COUNT(&side->groups, grid_group); i++) {
        double start = scale * groups[i].span.start;
        double middle = start + scale * groups[i].span.length / 2;
        if (start - last_line >= 4 && !self->cells) {
            double x = box.x + (is_rows ? 0 : start);
            double y = box.y + (is_rows ? start : 0);
            svg_line(self->svg, x, y, is_rows ? x + box.width : x, is_rows ? y : y + box.height,
                     SVG_GRID);
            last_line = start;
        }
        if (middle - last_label < pitch) {
            continue;
        }
        last_label = middle;
        svg_phrase name = sector_phrase(symmetry, groups[i].sector, err);
        if (is_rows) {
            svg_line(self->svg, box.x - 4, box.y + middle, box.x, box.y + middle, SVG_INK);
            svg_text(self->svg, box.x - 7, box.y + middle, (svg_style){SVG_END, .room = LABEL_ROOM},
                     name.text);
        } else {
            svg_line(self->svg, box.x + middle, box.y - 4, box.x + middle, box.y, SVG_INK);
            svg_text(
                self->svg, box.x + middle, box.y - (upward ? 7 : 13),
                (svg_style){upward ? SVG_START : SVG_MIDDLE, .room = LABEL_ROOM, .upward = upward},
                name.text);
        }
    }
    svg_text(
        self->svg, is_rows ? box.x - depth - 22 : box.x + box.width / 2,
        is_rows ? box.y + box.height / 2 : box.y - depth - 22,
        (svg_style){SVG_MIDDLE, 13, is_rows ? box.height + 40 : box.width + 40, .upward = is_rows},
        leg_names(self->tensor, side).text);
}

static void draw_colour_scale(const drawing *self, svg_box bar) {
    svg_text(self->svg, bar.x, bar.y - 20, (svg_style){.bold = true}, "block norm");
    for (int i = 0; i < SHADES; i++) {
        /* Each strip reaches the bottom, so that no seam shows between them. */
        double skipped = bar.height * i / SHADES;
        svg_rect(self->svg, (svg_box){bar.x, bar.y + skipped, bar.width, bar.height - skipped},
                 colour_of(FIRST_SHADE + SHADES - 1 - i).text, NULL, NULL);
    }
    double low = self->is_logarithmic ? log10(self->least) : 0;
    double high = self->is_logarithmic ? log10(self->most) : fmax(self->most, DBL_MIN);
    double step = fmax(self->is_logarithmic, svg_tick_step(high - low, 6));
    for (int i = (int)ceil(low / step); i <= (int)floor(high / step); i++) {
        double y = bar.y + bar.height * ((high - i * step) / (high - low));
        svg_line(self->svg, bar.x + bar.width, y, bar.x + bar.width + 4, y, SVG_INK);
        svg_text(self->svg, bar.x + bar.width + 7, y, (svg_style){0},
                 svg_format("%g", self->is_logarithmic ? pow(10, i * step) : i * step).text);
    }
}

static void draw_legend(const drawing *self) {
    double x = self->box.x + self->box.width + 28;
    double y = self->box.y + 6;
    if (self->most > 0) {
        draw_colour_scale(self, (svg_box){x, y + 20, 12, 130});
        y += 176;
    }
    bool has_zero = false;
    bool has_nan = false;
    for (int64_t block = 0; block < tnio_tensor_num_blocks(self->tensor); block++) {
        has_zero |= self->norms[block] == 0;
        has_nan |= isnan(self->norms[block]) != 0;
    }
    const struct {
        bool is_used;
        svg_colour fill;
        const char *outline, *text;
    } keys[] = {
        {has_nan, colour_of(NOT_FINITE), SVG_INK, "NaN or infinite"},
        {has_zero, colour_of(ZERO), SVG_INK, "stored, all zero"},
        {!tnio_tensor_has_all_blocks(self->tensor), colour_of(ABSENT), NULL, "allowed, not stored"},
        {tnio_symmetry_num_kinds(tnio_tensor_symmetry(self->tensor)) > 0,
         {SVG_PAPER},
         "#bbbbbb",
         "forbidden"}};
    for (int64_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].is_used) {
            svg_key(self->svg, x, y, LEGEND_WIDTH, keys[i].fill.text, keys[i].outline,
                    keys[i].text);
            y += 19;
        }
    }
}

/* ---- The sheet ---- */

static svg_phrase summarise(const tnio_tensor *tensor, tnio_error **err) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(tensor);
    svg_phrase flux = {""};
    if (tnio_symmetry_width(symmetry) > 0 && tnio_symmetry_is_abelian(symmetry)) {
        flux = svg_format(", flux %s", sector_phrase(symmetry, tnio_tensor_flux(tensor), err).text);
    }
    return svg_format(
        "Tensor of rank %" PRId64 ", %s%s, %s with %s of type %s", tnio_tensor_rank(tensor),
        symmetry_phrase(symmetry).text, flux.text,
        count_phrase(tnio_tensor_num_blocks(tensor), "block").text,
        count_phrase(tnio_tensor_size(tensor) / tnio_tensor_scalar_size(tensor), "number").text,
        tnio_tensor_scalar(tensor));
}

static svg_phrase explain(const drawing *self) {
    const tnio_symmetry *symmetry = tnio_tensor_symmetry(self->tensor);
    const grid *view = self->grid;
    svg_phrase grouping = svg_format(", with sectors of %s", charge_names(symmetry).text);
    return svg_format("Shown as a matrix of %.12g × %.12g %s%s.%s%s", view->rows.length,
                      view->columns.length,
                      tnio_symmetry_is_abelian(symmetry) ? "elements" : "reduced coefficients",
                      tnio_symmetry_width(symmetry) > 0 ? grouping.text : "",
                      view->rows.is_partial || view->columns.is_partial
                          ? " Rows or columns without a stored block are left out."
                          : "",
                      self->cells ? " Each cell shows the largest norm in it." : "");
}

/* Keeps the grid's proportions within bounds, in whole cells. */
static double side_pixels(double length, double other) {
    return CELL * round(fmax(SHORT_SIDE, LONG_SIDE * fmin(1, length / other)) / CELL);
}

static void draw_sheet(drawing *self, const char *title, const char *summary, tnio_error **err) {
    const grid *view = self->grid;
    double width = side_pixels(view->columns.length, view->rows.length);
    double height = side_pixels(view->rows.length, view->columns.length);
    double left_depth = widest_sector(self, &view->rows, err);
    double widest = widest_sector(self, &view->columns, err);
    int64_t groups = BUFFER_COUNT(&view->columns.groups, grid_group);
    bool upward = widest > 2 * SVG_FONT_SIZE && 2 * widest * (double)groups > width;
    double top_depth = upward ? widest : fmin(widest, SVG_FONT_SIZE);
    self->box = (svg_box){round(SVG_MARGIN + 30 + left_depth),
                          round(SVG_HEADING_HEIGHT + 30 + top_depth), width, height};
    svg_box remark_box = {SVG_MARGIN, self->box.y + height + 14, WIDTH - 2 * SVG_MARGIN,
                          2 * SVG_LINE_HEIGHT};
    svg_phrase remark = explain(self);
    svg_begin(self->svg, WIDTH, remark_box.y + remark_box.height + 6, title, summary,
              svg_format("%s. Its blocks are shaded by norm. %s", summary, remark.text).text);
    label_side(self, &view->rows, left_depth, false, err);
    label_side(self, &view->columns, top_depth, upward, err);
    if (!tnio_tensor_has_all_blocks(self->tensor)) {
        draw_allowed(self);
    }
    for (int64_t block = 0; block < tnio_tensor_num_blocks(self->tensor); block++) {
        draw_block(self, block);
    }
    if (self->cells) {
        draw_cells(self);
    }
    svg_rect(self->svg, self->box, "none", SVG_INK, NULL);
    draw_legend(self);
    svg_paragraph(self->svg, remark_box, remark.text);
}

tnio_status tnio_plot_tensor(const tnio_tensor *self, const char *title,
                             const tnio_options *options, char **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    int64_t blocks = tnio_tensor_num_blocks(self);
    SCOPED(job, job);
    SCOPED_ARRAY(double, norms);
    norms = allocate_array(blocks, sizeof *norms);
    TRY(tnio_job_new(tnio_symmetry_context(tnio_tensor_symmetry(self)), options,
                     tnio_tensor_size(self), &job, err));
    TRY_MEMORY(norms, err);
    TRY(read_pairs(self, job, add_to_norms, &(norm_reader){self, norms, -1, 0}, err));
    __attribute__((cleanup(grid_clear))) grid view = {0};
    TRY(grid_arrange(&view, self, err));

    svg_phrase summary = summarise(self, err);
    title = title ? title : "Block structure";
    if (view.rows.length == 0 || view.columns.length == 0) {
        return empty_picture(title, summary.text, "There is no block to draw.", out, err);
    }
    SCOPED_BUFFER(svg);
    uint8_t cells[(LONG_SIDE / CELL) * (LONG_SIDE / CELL)] = {FORBIDDEN};
    bool is_crowded = max_i64(blocks, BUFFER_COUNT(&view.rows.groups, grid_group)) > MAX_PATCHES;
    drawing picture = {&svg, self, &view, norms, .cells = is_crowded ? cells : NULL};
    choose_scale(&picture);
    draw_sheet(&picture, title, summary.text, err);
    return finish_picture(&svg, out, err);
}
