#include "modules/plot/svg.h"

#include <locale.h>
#include <math.h>

enum { SHEET_ROOM = 1000, HIDDEN_ROOM = 4000 };

static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t before) {
    locale_t own = uselocale(before);
    if (own != before) {
        freelocale(own);
    }
}

svg_phrase svg_format(const char *format, ...) {
    svg_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    locale_t before = enter_c_locale();
    (void)vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    leave_c_locale(before);
    va_end(arguments);
    return phrase;
}

void svg_markup(buffer *svg, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    locale_t before = enter_c_locale();
    buffer_vprintf(svg, format, arguments);
    leave_c_locale(before);
    va_end(arguments);
}

/* Of Helvetica, rounded up. A character of several bytes counts at its first. */
static double byte_width(char byte) {
    unsigned char c = (unsigned char)byte;
    double em = c >= 0xe0                        ? 1.0
                : c >= 0xc0                      ? 0.7
                : c >= 0x80                      ? 0.0
                : strchr(" .,:;/()[]-fijlrt", c) ? 0.34
                : strchr("mwMW@%", c)            ? 1.0
                : c >= 'A' && c <= 'Z'           ? 0.78
                : c == '&'                       ? 0.68
                                                 : 0.58;
    return em * SVG_FONT_SIZE;
}

double svg_text_width(const char *text) {
    double width = 0;
    for (; *text; text++) {
        width += byte_width(*text);
    }
    return width;
}

static int64_t bytes_that_fit(const char *text, double room) {
    int64_t length = 0;
    while (text[length] && byte_width(text[length]) <= room) {
        room -= byte_width(text[length++]);
    }
    return length;
}

static void append_escaped(buffer *svg, const char *text, double room) {
    SCOPED_BUFFER(printable);
    buffer_append_printable(&printable, text);
    svg->failed |= printable.failed;
    text = buffer_text(&printable);
    bool is_cut = text[bytes_that_fit(text, room)] != '\0';
    const char *end = text + bytes_that_fit(text, is_cut ? fmax(0, room - SVG_FONT_SIZE) : room);
    for (int length = 0; text < end; text += length) {
        uint32_t c = 0;
        length = utf8_decode(text, &c);
        if (c == '<' || c == '>' || c == '&') {
            buffer_append_text(svg, c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;");
        } else if (c == 0xfffe || c == 0xffff) { /* valid UTF-8 that XML forbids */
            buffer_append_text(svg, "\ufffd");
        } else {
            buffer_append(svg, text, length);
        }
    }
    buffer_append_text(svg, is_cut ? "…" : "");
}

static void append_hidden(buffer *svg, const char *tag, const char *text) {
    svg_markup(svg, "<%s>", tag);
    append_escaped(svg, text, HIDDEN_ROOM);
    svg_markup(svg, "</%s>", tag);
}

void svg_begin(buffer *svg, double width, double height, const char *title, const char *subtitle,
               const char *description) {
    svg_markup(svg,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%.0f\" "
               "height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
               "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\">\n",
               width, height, width, height);
    append_hidden(svg, "title", title);
    append_hidden(svg, "desc", description);
    svg_markup(svg, "\n<rect width=\"%.0f\" height=\"%.0f\" rx=\"6\" fill=\"%s\"/>\n", width,
               height, SVG_PAPER);
    double room = width - 2 * SVG_MARGIN;
    svg_text(svg, SVG_MARGIN, 26, (svg_style){.size = 16, .bold = true, .room = room}, title);
    svg_text(svg, SVG_MARGIN, 47, (svg_style){.colour = SVG_FAINT_INK, .room = room}, subtitle);
}

char *svg_end(buffer *svg) {
    buffer_append_text(svg, "</svg>\n");
    return buffer_take(svg);
}

void svg_text(buffer *svg, double x, double y, svg_style style, const char *text) {
    static const char *const anchors[] = {"start", "middle", "end"};
    double size = style.size > 0 ? style.size : SVG_FONT_SIZE;
    svg_markup(svg, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%g\" fill=\"%s\" text-anchor=\"%s\"%s",
               x, y + 0.35 * size, size, style.colour ? style.colour : SVG_INK,
               anchors[style.anchor], style.bold ? " font-weight=\"bold\"" : "");
    if (style.upward) {
        svg_markup(svg, " transform=\"rotate(-90 %.1f %.1f)\"", x, y);
    }
    buffer_append_text(svg, ">");
    double scale = size / SVG_FONT_SIZE * (style.bold ? 1.07 : 1);
    append_escaped(svg, text, (style.room > 0 ? style.room : SHEET_ROOM) / scale);
    buffer_append_text(svg, "</text>\n");
}

void svg_paragraph(buffer *svg, svg_box box, const char *text) {
    int lines = (int)(box.height / SVG_LINE_HEIGHT);
    for (int i = 0; i < lines && *text; i++) {
        int64_t fitting = bytes_that_fit(text, box.width);
        const char *space = memrchr(text, ' ', (size_t)fitting);
        int64_t length = !text[fitting] || i == lines - 1 ? (int64_t)strlen(text)
                         : space                          ? space + 1 - text
                                                          : fitting;
        svg_text(svg, box.x, box.y + (i + 0.5) * SVG_LINE_HEIGHT,
                 (svg_style){.colour = SVG_FAINT_INK, .room = box.width},
                 svg_format("%.*s", (int)length, text).text);
        text += length;
    }
}

void svg_close(buffer *svg, const char *tag, const char *tooltip) {
    buffer_append_text(svg, tooltip ? ">" : "/>\n");
    if (tooltip) {
        append_hidden(svg, "title", tooltip);
        buffer_printf(svg, "</%s>\n", tag);
    }
}

void svg_rect(buffer *svg, svg_box box, const char *fill, const char *outline,
              const char *tooltip) {
    svg_markup(svg, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\"", box.x,
               box.y, box.width, box.height, fill);
    if (outline) {
        svg_markup(svg, " stroke=\"%s\" stroke-width=\"0.6\"", outline);
    }
    svg_close(svg, "rect", tooltip);
}

void svg_line(buffer *svg, double x1, double y1, double x2, double y2, const char *colour) {
    svg_markup(svg, "<path d=\"M%.2f %.2fL%.2f %.2f\" stroke=\"%s\"/>\n", x1, y1, x2, y2, colour);
}

void svg_key(buffer *svg, double x, double y, double room, const char *fill, const char *outline,
             const char *text) {
    svg_rect(svg, (svg_box){x, y - 6, 12, 12}, fill, outline, NULL);
    svg_text(svg, x + 18, y, (svg_style){.room = room - 18}, text);
}

double svg_tick_step(double span, double steps) {
    double least = span > 0 ? span / steps : 1;
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

double svg_value_axis(buffer *svg, svg_box box, double most, double least_step, const char *label) {
    double step = fmax(least_step, svg_tick_step(most, box.height / 26));
    int steps = (int)fmax(1, ceil(most / step));
    int decimals = (int)fmax(0, ceil(-log10(step) - 1e-9));
    for (int i = 0; i <= steps; i++) {
        double y = box.y + box.height * (1 - (double)i / steps);
        svg_phrase tick =
            step < 1e5 ? svg_format("%.*f", decimals, i * step) : svg_format("%.3g", i * step);
        svg_line(svg, box.x, y, box.x + box.width, y, SVG_GRID);
        svg_line(svg, box.x - 4, y, box.x, y, SVG_INK);
        svg_text(svg, box.x - 7, y, (svg_style){.anchor = SVG_END}, tick.text);
    }
    svg_line(svg, box.x, box.y, box.x, box.y + box.height, SVG_INK);
    svg_text(svg, SVG_MARGIN + 6, box.y + box.height / 2,
             (svg_style){.anchor = SVG_MIDDLE, .upward = true, .size = 13}, label);
    return steps * step;
}

svg_colour svg_ramp(double position) {
    /* Evenly spaced samples of the colour map viridis. */
    static const uint32_t stops[] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                     0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
    double at = fmin(1, fmax(0, position)) * (double)(COUNT_OF(stops) - 1);
    int64_t low = min_i64((int64_t)at, COUNT_OF(stops) - 2);
    uint32_t mixed = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = stops[low] >> shift & 0xff;
        double to = stops[low + 1] >> shift & 0xff;
        mixed |= (uint32_t)lround(from + (to - from) * (at - (double)low)) << shift;
    }
    svg_colour colour;
    (void)snprintf(colour.text, sizeof colour.text, "#%06x", mixed & 0xffffff);
    return colour;
}
