/* The picture of a chain: its heading, its axes and where its panels lie. */
#include <math.h>
#include <tnio/plot.h>

#include "modules/plot/panels.h"

enum {
    PANEL_LEFT = 84,
    LEGEND_WIDTH = 136,
    BONDS_HEIGHT = 280,
    ENTROPY_HEIGHT = 190,
    PANEL_GAP = 24,
    AXIS_HEIGHT = 54,
    REMARK_HEIGHT = 3 * SVG_LINE_HEIGHT,
    MAX_COLUMNS = 200
};

static bond_axis axis_of(const tnio_chain *chain) {
    int64_t bonds =
        max_i64(0, tnio_chain_num_sites(chain) - (tnio_chain_boundary(chain) == TNIO_FINITE));
    int64_t each = max_i64(1, (bonds + MAX_COLUMNS - 1) / MAX_COLUMNS);
    return (bond_axis){bonds, each, (bonds + each - 1) / each};
}

static void draw_bond_axis(buffer *svg, bond_axis axis, svg_box box, bool has_labels) {
    double y = box.y + box.height;
    int64_t step = (int64_t)fmax(1, svg_tick_step((double)axis.bonds, 12));
    svg_style centred = {.anchor = SVG_MIDDLE};
    svg_line(svg, box.x, y, box.x + box.width, y, SVG_INK);
    for (int64_t bond = step; bond <= axis.bonds; bond += step) {
        double x = bond_x(axis, box, (double)bond);
        svg_line(svg, x, y, x, y + 4, SVG_INK);
        if (has_labels) {
            svg_text(svg, x, y + 14, centred, svg_format("%" PRId64, bond).text);
        }
    }
    if (has_labels) {
        centred.size = 13;
        svg_phrase label =
            axis.bonds_per_column == 1
                ? svg_format("bond")
                : svg_format("bond (a bar is the widest of %" PRId64 ")", axis.bonds_per_column);
        svg_text(svg, box.x + box.width / 2, y + 34, centred, label.text);
    }
}

/* Follows the most multiplets on a bond with the most states, if the plugin is there to tell. */
static svg_phrase describe_multiplets(const tnio_chain *chain, bond_axis axis) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    double most = 1;
    for (int64_t bond = 1; bond <= axis.bonds; bond++) {
        const tnio_leg *leg = tnio_chain_leg(chain, bond - 1, TNIO_RIGHT);
        double states = 0;
        for (int64_t i = 0; i < tnio_leg_num_sectors(leg); i++) {
            const int64_t *label = tnio_leg_labels(leg) + i * tnio_symmetry_width(symmetry);
            double members = 1;
            if (tnio_sector_describe(symmetry, label, &members, NULL, NULL) != TNIO_OK) {
                return svg_format(" in multiplets");
            }
            states += members * (double)tnio_leg_dims(leg)[i];
        }
        most = fmax(most, states);
    }
    return svg_format(" in multiplets, %.7g in states", most);
}

static svg_phrase summarise(const tnio_chain *chain, bond_axis axis) {
    const tnio_symmetry *symmetry = tnio_chain_symmetry(chain);
    bool is_finite = tnio_chain_boundary(chain) == TNIO_FINITE;
    svg_phrase widest =
        svg_format(", bond dimension up to %" PRId64 "%s",
                   bond_dim(chain, widest_bond(chain, 1, axis.bonds + 1)),
                   tnio_symmetry_is_abelian(symmetry) ? "" : describe_multiplets(chain, axis).text);
    return svg_format("%s %s, %s%s, %s%s", is_finite ? "Finite" : "Infinite",
                      tnio_chain_kind(chain) == TNIO_MPS ? "MPS" : "MPO",
                      count_phrase(tnio_chain_num_sites(chain), "site").text,
                      is_finite ? "" : " in a unit cell", symmetry_phrase(symmetry).text,
                      axis.bonds > 0 ? widest.text : "");
}

tnio_status tnio_plot_chain(const tnio_chain *self, const char *title, const tnio_options *options,
                            char **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    SCOPED_BUFFER(svg);
    bond_axis axis = axis_of(self);
    svg_phrase summary = summarise(self, axis);
    title = title ? title : "Bonds along the chain";
    if (axis.bonds == 0) {
        return empty_picture(title, summary.text, "There is no bond between sites to draw.", out,
                             err);
    }

    SCOPED_ARRAY(double, entropies);
    entropies = allocate_array(axis.bonds + 1, sizeof *entropies);
    svg_phrase obstacle = {""};
    bool is_multiplet = false;
    TRY_MEMORY(entropies, err);
    TRY(measure_entropies(self, axis, options, entropies, &is_multiplet, &obstacle, err));
    bool has_entropy = !obstacle.text[0];
    svg_phrase remark = !has_entropy ? svg_format("No entanglement entropy: %s.", obstacle.text)
                        : tnio_chain_boundary(self) == TNIO_INFINITE
                            ? svg_format("The entropy is that of the stored bond weights.")
                        : is_multiplet
                            ? svg_format("The state is a multiplet. The entropy is that of all its "
                                         "members together, with the edge as a further site.")
                            : (svg_phrase){""};

    bool has_legend = tnio_symmetry_num_kinds(tnio_chain_symmetry(self)) > 0;
    double width = WIDTH - PANEL_LEFT - SVG_MARGIN - (has_legend ? LEGEND_WIDTH : SVG_MARGIN);
    svg_box upper = {PANEL_LEFT, SVG_HEADING_HEIGHT, width, BONDS_HEIGHT};
    svg_box lower = {PANEL_LEFT, upper.y + upper.height + PANEL_GAP, width, ENTROPY_HEIGHT};
    svg_box legend = {upper.x + width + SVG_MARGIN, upper.y, LEGEND_WIDTH - 8, upper.height};
    svg_box last = has_entropy ? lower : upper;
    svg_box remark_box = {SVG_MARGIN, last.y + last.height + AXIS_HEIGHT, WIDTH - 2 * SVG_MARGIN,
                          REMARK_HEIGHT};
    svg_phrase description = svg_format(
        "%s. Stacked bars give each bond's dimension by sector%s. %s", summary.text,
        has_entropy ? ", and a line below gives its entanglement entropy" : "", remark.text);
    svg_begin(&svg, WIDTH, remark_box.y + (remark.text[0] ? REMARK_HEIGHT + 4 : 0), title,
              summary.text, description.text);
    TRY(draw_bonds(&svg, self, axis, upper, legend, err));
    draw_bond_axis(&svg, axis, upper, !has_entropy);
    if (has_entropy) {
        draw_entropies(&svg, entropies, axis, lower);
        draw_bond_axis(&svg, axis, lower, true);
    }
    svg_paragraph(&svg, remark_box, remark.text);
    return finish_picture(&svg, out, err);
}
