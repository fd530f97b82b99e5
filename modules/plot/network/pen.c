#include "modules/plot/network/pen.h"

#include <math.h>

enum { MOST_BYTES_OF_AN_INK = 1 << 19, LABEL_SIZE = 10, SAMPLE_RADIUS = 7 };

#define OUTPUT_COLOUR "#d1495b"
#define WEIGHTS_COLOUR "#e08e0b"
#define NODE_FILL "#dbe7f5"
#define NODE_OUTLINE "#33475f"

void pen_clear(pen *self) {
    tnio_value_free(self->seen);
    for (int i = 0; i < NUM_INKS; i++) {
        buffer_clear(&self->layers[i]);
    }
    buffer_clear(&self->labels);
}

/* Opens a group. A dot is a line of no length, so its size is the line's width. */
static void begin_ink(const pen *self, ink which, double radius, buffer *svg) {
    double thin = fmin(1.6, fmax(0.5, radius / 5));
    double rank =
        self->num_classes > 1 ? (double)(which % NUM_BOND_INKS) / (self->num_classes - 1) : 0.6;
    svg_colour ramp = svg_ramp(0.72 * (1 - rank));
    const struct {
        const char *colour;
        double width;
    } styles[NUM_INKS] = {[INK_BOND] = {ramp.text, thin * (1 + rank)},
                          [INK_CELL] = {SVG_FAINT_INK, thin},
                          [INK_SUM] = {SVG_FAINT_INK, thin},
                          [INK_OUTPUT] = {OUTPUT_COLOUR, thin},
                          [INK_WEIGHTS] = {WEIGHTS_COLOUR, fmax(1, fmin(8, radius))},
                          [INK_HUB] = {SVG_INK, fmax(1.5, fmin(9, 1.1 * radius))},
                          [INK_GHOST] = {"#b5b5b5", radius},
                          [INK_NODE] = {NODE_OUTLINE, self->is_large ? 2 * radius : 1}};
    ink style = which < INK_CELL ? INK_BOND : which;
    svg_markup(svg, "<g fill=\"%s\" stroke=\"%s\" stroke-width=\"%.2f\" stroke-linecap=\"%s\"",
               which == INK_NODE ? NODE_FILL : "none", styles[style].colour, styles[style].width,
               which == INK_WEIGHTS ? "square" : "round");
    if (which == INK_CELL) {
        svg_markup(svg, " stroke-dasharray=\"%.1f\"", 2.5 * thin);
    }
    buffer_append_text(svg, which < INK_BOND ? " stroke-opacity=\"0.5\">\n" : ">\n");
}

static svg_phrase path_of(const point *points, int count, double unit) {
    double at[8] = {0};
    for (int i = 0; i < count; i++) {
        at[2 * i] = unit * round(creal(points[i]) / unit);
        at[2 * i + 1] = unit * round(cimag(points[i]) / unit);
    }
    /* The slant of a dot turns a square cap into a diamond. */
    return count == 1   ? svg_format("M%g %gl.01.01", at[0], at[1])
           : count == 2 ? svg_format("M%g %gL%g %g", at[0], at[1], at[2], at[3])
                        : svg_format("M%g %gC%g %g %g %g %g %g", at[0], at[1], at[2], at[3], at[4],
                                     at[5], at[6], at[7]);
}

static void append_element(buffer *svg, ink which, const point *points, int count, double radius,
                           const char *tooltip) {
    if (which == INK_NODE) {
        svg_markup(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"", creal(*points),
                   cimag(*points), radius);
    } else {
        svg_markup(svg, "<path d=\"%s\"", path_of(points, count, 0.1).text);
    }
    svg_close(svg, which == INK_NODE ? "circle" : "path", tooltip);
}

tnio_status pen_mark(pen *self, ink which, const point *points, int count, const char *tooltip,
                     tnio_error **err) {
    buffer *layer = &self->layers[which];
    self->counts[which]++;
    if (!self->is_large) {
        append_element(layer, which, points, count, self->radius, tooltip);
        return TNIO_OK;
    }
    if (count == 2 && points[0] == points[1]) {
        return TNIO_OK;
    }
    if (!self->seen) {
        TRY(tnio_value_new(&self->seen, err));
    }
    svg_phrase path = path_of(points, count, 0.5);
    char key[sizeof path.text + 1];
    (void)snprintf(key, sizeof key, "%c%s", 'a' + which, path.text);
    if (tnio_value_get(self->seen, key)) {
        return TNIO_OK;
    }
    if (layer->size > MOST_BYTES_OF_AN_INK) {
        self->is_full = true;
        return TNIO_OK;
    }
    buffer_append_text(layer, path.text);
    return put_bool(self->seen, key, true, err);
}

void pen_label(pen *self, point middle, double room, bool has_ground, const char *text) {
    double width = fmin(room, svg_text_width(text) * LABEL_SIZE / SVG_FONT_SIZE) + 3;
    if (has_ground) {
        svg_rect(&self->labels,
                 (svg_box){creal(middle) - width / 2, cimag(middle) - 5.5, width, 11}, SVG_PAPER,
                 NULL, NULL);
    }
    svg_text(&self->labels, creal(middle), cimag(middle),
             (svg_style){.anchor = SVG_MIDDLE, .size = LABEL_SIZE, .room = room}, text);
}

static void append_layer(const buffer *layer, buffer *svg) {
    buffer_append(svg, layer->data, layer->size);
    svg->failed |= layer->failed;
}

void pen_finish(const pen *self, buffer *svg) {
    for (ink which = 0; which < NUM_INKS; which++) {
        if (self->counts[which] > 0) {
            begin_ink(self, which, self->radius, svg);
            buffer_append_text(svg, self->is_large ? "<path d=\"" : "");
            append_layer(&self->layers[which], svg);
            buffer_append_text(svg, self->is_large ? "\"/></g>\n" : "</g>\n");
        }
    }
    /* A label must not take the pointer from the tooltip below it. */
    buffer_append_text(svg, "<g pointer-events=\"none\">\n");
    append_layer(&self->labels, svg);
    buffer_append_text(svg, "</g>\n");
}

void pen_sample(const pen *self, ink which, point middle, buffer *svg) {
    bool is_dot = which >= INK_WEIGHTS;
    begin_ink(self, which, SAMPLE_RADIUS, svg);
    append_element(svg, which, (const point[]){is_dot ? middle : middle - 9, middle + 9},
                   is_dot ? 1 : 2, SAMPLE_RADIUS, NULL);
    buffer_append_text(svg, "</g>\n");
}
