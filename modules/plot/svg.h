/* Plain SVG for any chart, appended to a buffer. Nothing here depends on the locale, and text stays
 * text. Lengths are in pixels, from the top left. */
#pragma once

#include "support/support.h"

#define SVG_INK "#222222"
#define SVG_FAINT_INK "#595959"
#define SVG_GRID "#e4e4e4"
#define SVG_PAPER "#ffffff"

enum { SVG_MARGIN = 20, SVG_HEADING_HEIGHT = 72, SVG_FONT_SIZE = 12, SVG_LINE_HEIGHT = 16 };

typedef struct svg_box {
    double x, y, width, height;
} svg_box;

/* printf in the C locale. A phrase that does not fit is cut. */
typedef struct svg_phrase {
    char text[512];
} svg_phrase;
svg_phrase svg_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same for markup, which must not hold users' text. */
void svg_markup(buffer *svg, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Starts an opaque sheet, which reads the same on light and dark pages, and writes its heading.
 * `description` is for those who cannot see it. */
void svg_begin(buffer *svg, double width, double height, const char *title, const char *subtitle,
               const char *description);
/* Hands the text over, to be freed. NULL if memory ran out at any point. */
char *svg_end(buffer *svg);

typedef enum svg_anchor { SVG_START, SVG_MIDDLE, SVG_END } svg_anchor;
typedef struct svg_style {
    svg_anchor anchor;
    double size;        /* 0: SVG_FONT_SIZE */
    double room;        /* longer text is cut, with an ellipsis. 0: as wide as a sheet */
    const char *colour; /* NULL: SVG_INK */
    bool bold, upward;
} svg_style;

/* `y` is the middle of the line. */
void svg_text(buffer *svg, double x, double y, svg_style style, const char *text);
/* Faint text from the top of `box`, broken at spaces. */
void svg_paragraph(buffer *svg, svg_box box, const char *text);
/* An estimate at SVG_FONT_SIZE, since the viewer chooses the font. */
double svg_text_width(const char *text);
/* Ends an element whose attributes have been written. `tooltip` may be NULL. */
void svg_close(buffer *svg, const char *tag, const char *tooltip);
/* `outline` and `tooltip` may be NULL. */
void svg_rect(buffer *svg, svg_box box, const char *fill, const char *outline, const char *tooltip);
void svg_line(buffer *svg, double x1, double y1, double x2, double y2, const char *colour);
/* One entry of a legend. */
void svg_key(buffer *svg, double x, double y, double room, const char *fill, const char *outline,
             const char *text);

/* The least of 1, 2 or 5 times a power of ten that covers `span` in `steps` steps. */
double svg_tick_step(double span, double steps);
/* Draws a labelled axis from 0 to at least `most` left of `box`, with grid lines across it. Ticks
 * are at least `least_step` apart. Returns the value at the top, which is positive. */
double svg_value_axis(buffer *svg, svg_box box, double most, double least_step, const char *label);

/* From dark at 0 to light at 1. Lightness alone tells the order, so any eye or printer keeps it. */
typedef struct svg_colour {
    char text[8];
} svg_colour;
svg_colour svg_ramp(double position);
