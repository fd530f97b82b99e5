/* A report as a grid of bars: a row for each contender, and a column for each step. */
#include <math.h>

#include "cli/bench/bench.h"
#include "modules/plot/svg.h"

enum {
    NAME_WIDTH = 170,
    PANEL_WIDTH = 150,
    FIGURE_WIDTH = 42, /* at the right of each panel */
    LAST_COLUMN_WIDTH = 56,
    ROW_HEIGHT = 17,
    SECTION_HEIGHT = 46,
    SECTION_GAP = 34,
    WIDTH = 2 * SVG_MARGIN + NAME_WIDTH + NUM_STEPS * PANEL_WIDTH + LAST_COLUMN_WIDTH
};
static const int LEAST_POWER = -1;
static const int MOST_POWER = 3;

static const struct kind {
    const char *key, *title, *colour;
} kinds[] = {{"floor", "raw bytes", "#9a9a9a"},
             {"format", "tnio", "#1f6fb4"},
             {"peer", "other libraries", "#e08a1e"}};

static const char *colour_of(const tnio_value *entry) {
    const struct kind *kind = kinds;
    while (!same_text(kind->key, text_member(entry, "kind"))) {
        kind++;
    }
    return kind->colour;
}

static double position(step which, double ratio) {
    double share = (log10(ratio) - LEAST_POWER) / (MOST_POWER - LEAST_POWER);
    return SVG_MARGIN + NAME_WIDTH + (double)which * PANEL_WIDTH +
           fmin(fmax(share, 0), 1) * (PANEL_WIDTH - FIGURE_WIDTH - 10);
}

static double figure_edge(step which) {
    return SVG_MARGIN + NAME_WIDTH + (double)(which + 1) * PANEL_WIDTH - 16;
}

static svg_phrase ratio_text(double ratio) {
    return svg_format("%.*f", (ratio < 9.95) + (ratio < 1.995), ratio);
}

static void draw_bar(buffer *svg, double y, step which, const tnio_value *entry) {
    const tnio_value *figures = step_figures(entry, which);
    double ratio = float_member(figures, "over_tuned_floor");
    double median = float_member(figures, "median");
    if (ratio <= 0) {
        return;
    }
    double least = ratio * float_member(figures, "min") / median;
    double most = ratio * float_member(figures, "max") / median;
    double from = position(which, 1);
    double to = position(which, ratio);
    svg_rect(svg, (svg_box){fmin(from, to), y - 5.5, fmax(fabs(to - from), 1), 11},
             colour_of(entry), NULL, svg_format("%.4g ms", 1e3 * median).text);
    svg_line(svg, position(which, least), y, position(which, most), y, SVG_INK);
    svg_text(svg, figure_edge(which), y, (svg_style){.anchor = SVG_END, .size = 11},
             ratio_text(ratio).text);
}

static bool is_drawn(const tnio_value *entry) {
    return !text_member(entry, "skipped");
}

static double rows_height(const tnio_value *work) {
    const tnio_value *contenders = tnio_value_get(work, "contenders");
    double height = 0;
    for (int64_t i = 0; i < tnio_value_count(contenders); i++) {
        height += is_drawn(tnio_value_at(contenders, i)) ? ROW_HEIGHT : 0;
    }
    return height;
}

static void draw_axes(buffer *svg, double top, double bottom, step which, const tnio_value *floor) {
    const tnio_value *figures = step_figures(floor, which);
    if (!figures) {
        return;
    }
    double milliseconds = 1e3 * float_member(figures, "median");
    svg_text(svg, position(which, 0), top - 10, (svg_style){.size = 11},
             svg_format("%s (%s ms)", step_names[which].title, ratio_text(milliseconds).text).text);
    for (int power = LEAST_POWER; power < MOST_POWER; power++) {
        double x = position(which, pow(10, power));
        svg_line(svg, x, top, x, bottom, power ? SVG_GRID : SVG_FAINT_INK);
        svg_text(svg, x, bottom + 9,
                 (svg_style){.anchor = SVG_MIDDLE, .size = 10, .colour = SVG_FAINT_INK},
                 svg_format("%g", pow(10, power)).text);
    }
}

static void draw_row(buffer *svg, double y, const tnio_value *entry, int64_t bytes) {
    svg_text(svg, SVG_MARGIN, y, (svg_style){.room = NAME_WIDTH - 8}, text_member(entry, "name"));
    if (text_member(entry, "error")) {
        svg_text(svg, position(0, 0), y, (svg_style){.room = NUM_STEPS * PANEL_WIDTH},
                 svg_format("failed: %s", text_member(entry, "error")).text);
        return;
    }
    for (step which = 0; which < NUM_STEPS; which++) {
        draw_bar(svg, y, which, entry);
    }
    svg_text(svg, WIDTH - SVG_MARGIN, y, (svg_style){.anchor = SVG_END, .size = 11},
             ratio_text((double)int_member(entry, "size") / (double)bytes).text);
}

static void draw_workload(buffer *svg, double y, const tnio_value *work) {
    const tnio_value *contenders = tnio_value_get(work, "contenders");
    svg_text(svg, SVG_MARGIN, y + 12, (svg_style){.bold = true, .size = 13},
             svg_format("%.200s: %s in %" PRId64 " blocks", text_member(work, "name"),
                        format_size(int_member(work, "bytes")).text, int_member(work, "blocks"))
                 .text);
    y += SECTION_HEIGHT;
    for (step which = 0; which < NUM_STEPS; which++) {
        draw_axes(svg, y, y + rows_height(work), which, tnio_value_at(contenders, TUNED_FLOOR));
    }
    svg_text(svg, WIDTH - SVG_MARGIN, y - 10, (svg_style){.anchor = SVG_END, .size = 11}, "size");
    for (int64_t i = 0; i < tnio_value_count(contenders); i++) {
        if (is_drawn(tnio_value_at(contenders, i))) {
            draw_row(svg, y + ROW_HEIGHT / 2.0, tnio_value_at(contenders, i),
                     int_member(work, "bytes"));
            y += ROW_HEIGHT;
        }
    }
}

tnio_status draw_bench_chart(const tnio_value *report, char **out, tnio_error **err) {
    const tnio_value *workloads = tnio_value_get(report, "workloads");
    int64_t rounds = int_member(report, "rounds");
    int64_t cores = int_member(report, "cores");
    SCOPED_BUFFER(svg);
    double height = SVG_HEADING_HEIGHT;
    for (int64_t i = 0; i < tnio_value_count(workloads); i++) {
        height += SECTION_HEIGHT + rows_height(tnio_value_at(workloads, i)) + SECTION_GAP;
    }
    svg_begin(&svg, WIDTH, height, "Time over the tuned floor on one thread: less is faster",
              svg_format("Bars are medians of %s%" PRId64 " round%s on %" PRId64
                         " core%s, and lines reach from the least to "
                         "the most. In brackets: the tuned floor's time.",
                         tnio_value_get(report, "budget") ? "up to " : "", rounds, plural(rounds),
                         cores, plural(cores))
                  .text,
              "For each workload, a row of bars for each contender, on a logarithmic scale.");
    for (int64_t i = 0; i < COUNT_OF(kinds); i++) {
        svg_key(&svg, WIDTH - 340 + 100 * (double)i, 28, 120, kinds[i].colour, NULL,
                kinds[i].title);
    }
    double y = SVG_HEADING_HEIGHT;
    for (int64_t i = 0; i < tnio_value_count(workloads); i++) {
        draw_workload(&svg, y, tnio_value_at(workloads, i));
        y += SECTION_HEIGHT + rows_height(tnio_value_at(workloads, i)) + SECTION_GAP;
    }
    *out = svg_end(&svg);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}
