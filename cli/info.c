/* Prints a document's summary for people. */
#include <limits.h>

#include "cli/summary.h"
#include "cli/sweep/sweep.h"

/* Longer lines and tables are cut here; --json has everything. */
enum { MAX_SECTORS_WIDTH = 300, MAX_ATTRIBUTE_WIDTH = 100, MAX_ATTRIBUTES = 20, MAX_ROWS = 200 };
/* A network's rows have no order to follow, so fewer say as much. */
enum { MAX_NETWORK_ROWS = 12, MAX_NAME_WIDTH = 40 };

static void append_sectors(const tnio_value *leg, buffer *out) {
    const tnio_value *labels = tnio_value_get(leg, "sectors");
    int64_t start = out->size;
    for (int64_t i = 0; i < tnio_value_count(labels); i++) {
        if (out->size - start > MAX_SECTORS_WIDTH) {
            buffer_printf(out, "  and %" PRId64 " more", tnio_value_count(labels) - i);
            break;
        }
        buffer_append_text(out, "  ");
        buffer_append_text(out, tnio_value_text(tnio_value_at(labels, i)));
        buffer_append_text(out, ":");
        buffer_append_integer(out, tnio_value_int(tnio_value_at(tnio_value_get(leg, "dims"), i)));
    }
}

typedef struct count_text {
    char text[32];
} count_text;

/* A sum of quantum dimensions, which need not be whole. It is null past the range of a double. */
static count_text format_states(const tnio_value *dim) {
    count_text out = {"too many"};
    if (tnio_value_type(dim) != TNIO_NULL) {
        (void)snprintf(out.text, sizeof out.text, "%.*g", tnio_value_type(dim) == TNIO_INT ? 16 : 6,
                       tnio_value_float(dim));
    }
    return out;
}

/* Such as "3 multiplets (8 states)". */
static void append_multiplets(int64_t count, const tnio_value *states, buffer *out) {
    buffer_printf(out, "%" PRId64 " multiplet%s (%s state%s)", count, plural(count),
                  format_states(states).text, tnio_value_float(states) == 1 ? "" : "s");
}

static tnio_status print_attributes(const tnio_value *owner, tnio_error **err) {
    const tnio_value *attributes = tnio_value_get(owner, "attributes");
    int64_t count = tnio_value_count(attributes);
    for (int64_t i = 0; i < min_i64(count, MAX_ATTRIBUTES); i++) {
        SCOPED_ARRAY(char, text);
        TRY(tnio_value_print(tnio_value_at(attributes, i), TNIO_JSON, &text, err));
        size_t shown = strnlen(text, MAX_ATTRIBUTE_WIDTH);
        while ((text[shown] & 0xc0) == 0x80) {
            shown--;
        }
        print_line("  %-12s %s = %.*s%s", i ? "" : "attributes", tnio_value_key(attributes, i),
                   (int)shown, text, text[shown] ? "..." : "");
    }
    if (count > MAX_ATTRIBUTES) {
        print_line("  %-12s and %" PRId64 " more", "", count - MAX_ATTRIBUTES);
    }
    return TNIO_OK;
}

static void print_symmetry(const tnio_value *object) {
    const tnio_value *kinds = tnio_value_get(object, "kinds");
    SCOPED_BUFFER(names);
    bool any_named = false;
    for (int64_t i = 0; i < tnio_value_count(kinds); i++) {
        const tnio_value *kind = tnio_value_at(kinds, i);
        const char *name =
            text_member(kind, tnio_value_get(kind, "charge_name") ? "charge_name" : "display_name");
        any_named |= name != NULL;
        buffer_printf(&names, "%s%s%s", i ? ", " : "; charges ", name ? name : "unnamed",
                      int_member(kind, "counts_fermions") ? " (counts fermions)" : "");
    }
    print_line("  symmetry     %s%s",
               tnio_value_count(kinds) ? text_member(object, "symmetry_text") : "none (dense)",
               any_named ? buffer_text(&names) : "");
    for (int64_t i = 0; i < tnio_value_count(kinds); i++) {
        const char *gauge = text_member(tnio_value_at(kinds, i), "gauge");
        if (gauge) {
            print_line("  gauge        %s: %s", text_member(tnio_value_at(kinds, i), "name"),
                       *gauge ? gauge : "not recorded");
        }
    }
}

static void append_basis(const tnio_value *leg, buffer *out) {
    const tnio_value *basis = tnio_value_get(leg, "basis");
    const tnio_value *states = tnio_value_get(basis, "states");
    if (!basis) {
        return;
    }
    buffer_printf(out, "  %s (", text_member(basis, "kind"));
    int64_t start = out->size;
    for (int64_t i = 0; i < tnio_value_count(states); i++) {
        bool fits = out->size - start <= MAX_SECTORS_WIDTH;
        buffer_printf(out, "%s%s", i ? ", " : "",
                      fits ? tnio_value_text(tnio_value_at(states, i)) : "...");
        if (!fits) {
            break;
        }
    }
    buffer_append_text(out, ")");
}

static void print_storage(const tnio_value *object) {
    const char *order = text_member(object, "order");
    int64_t blocks = int_member(object, "num_blocks");
    if (text_member(object, "scalar")) {
        print_line("  numbers      %s, %s%s, %s in %" PRId64 " block%s%s",
                   text_member(object, "scalar"), order,
                   strcmp(order, "mixed") == 0 ? " memory orders" : "-major",
                   format_size(int_member(object, "bytes")).text, blocks, plural(blocks),
                   tnio_value_get(object, "all_blocks") && !int_member(object, "all_blocks")
                       ? " (other allowed blocks are zero)"
                       : "");
    }
}

static tnio_status print_tensor(const tnio_value *object, bool has_charges, tnio_error **err) {
    print_symmetry(object);
    print_storage(object);
    if (has_charges) {
        print_line("  flux         %s", text_member(object, "flux"));
    }
    const tnio_value *legs = tnio_value_get(object, "legs");
    for (int64_t axis = 0; axis < tnio_value_count(legs); axis++) {
        const tnio_value *leg = tnio_value_at(legs, axis);
        SCOPED_BUFFER(line);
        SCOPED_ARRAY(char, name);
        TRY(tnio_value_print(tnio_value_get(leg, "name"), TNIO_JSON, &name, err));
        buffer_printf(&line, "  leg %-8" PRId64 " ", axis);
        if (tnio_value_get(leg, "dense_dim")) {
            append_multiplets(int_member(leg, "dim"), tnio_value_get(leg, "dense_dim"), &line);
        } else {
            buffer_printf(&line, "dim %" PRId64, int_member(leg, "dim"));
        }
        if (strcmp(text_member(leg, "direction"), "none") != 0) {
            buffer_printf(&line, ", %s%s", text_member(leg, "direction"),
                          int_member(leg, "dual") ? ", dual" : "");
        }
        if (tnio_value_type(tnio_value_get(leg, "name")) != TNIO_NULL) {
            buffer_printf(&line, ", named %s", name);
        }
        if (has_charges) {
            append_sectors(leg, &line);
        }
        append_basis(leg, &line);
        print_line("%s", buffer_text(&line));
    }
    return TNIO_OK;
}

static const double DECADES_PER_BIT = 0.30102999566398120;

/* Appends `before` and the prefactor, unless that is 1. */
static void append_prefactor(const tnio_value *object, const char *before, buffer *out) {
    int64_t exponent = int_member(object, "prefactor_exponent");
    const tnio_value *pair = tnio_value_get(object, exponent ? "prefactor_mantissa" : "prefactor");
    double real = tnio_value_float(tnio_value_at(pair, 0));
    double imaginary = tnio_value_float(tnio_value_at(pair, 1));
    if (exponent != 0) {
        buffer_printf(out, "%s(%.12g%+.12gi) * 2^%" PRId64 ", about 10^%.0f", before, real,
                      imaginary, exponent, (double)exponent * DECADES_PER_BIT);
    } else if (real != 1 || imaginary != 0) {
        buffer_printf(out, imaginary != 0 ? "%s%.12g%+.12gi" : "%s%.12g", before, real, imaginary);
    }
}

static void print_form(const tnio_value *object) {
    SCOPED_BUFFER(line);
    buffer_append_text(&line, text_member(object, "form"));
    if (tnio_value_get(object, "center")) {
        buffer_printf(&line, ", center at site %" PRId64, int_member(object, "center"));
    }
    if (tnio_value_get(object, "left_end")) {
        buffer_printf(&line,
                      ", left isometries before site %" PRId64 " and right ones from site %" PRId64,
                      int_member(object, "left_end"), int_member(object, "right_start"));
    }
    if (int_member(object, "weighted_bonds")) {
        buffer_printf(&line, "; weights on %" PRId64 " bond%s",
                      int_member(object, "weighted_bonds"),
                      plural(int_member(object, "weighted_bonds")));
    }
    append_prefactor(object, "; prefactor ", &line);
    print_line("  form         %s%s", buffer_text(&line),
               int_member(object, "plus_hc") ? "; plus its Hermitian conjugate" : "");
}

static void print_heading(const tnio_value *leg, const char *heading, bool has_charges) {
    if (tnio_value_get(leg, "dense_dim")) {
        print_line("  %-18s %10s %8s  sector:multiplets", heading, "multiplets", "states");
    } else {
        print_line("  %-18s %7s%s", heading, "dim", has_charges ? "  sector:dim" : "");
    }
}

/* The columns below that heading. */
static void append_space(const tnio_value *leg, bool has_charges, buffer *out) {
    bool has_multiplets = tnio_value_get(leg, "dense_dim") != NULL;
    buffer_printf(out, "%*" PRId64, has_multiplets ? 10 : 7, int_member(leg, "dim"));
    if (has_multiplets) {
        buffer_printf(out, " %8s", format_states(tnio_value_get(leg, "dense_dim")).text);
    }
    if (has_charges) {
        append_sectors(leg, out);
    }
    append_basis(leg, out);
}

/* One row for each run of equal legs, which are numbered from `start`. */
static void print_legs(const tnio_value *legs, const char *heading, int64_t start,
                       bool has_charges) {
    int64_t count = tnio_value_count(legs);
    if (count > 0) {
        print_heading(tnio_value_at(legs, 0), heading, has_charges);
    }
    for (int64_t first = 0, last = 0, rows = 0; first < count; first = ++last) {
        if (rows++ == MAX_ROWS) {
            print_line("    and %" PRId64 " more; --json lists them all", count - first);
            break;
        }
        const tnio_value *leg = tnio_value_at(legs, first);
        while (tnio_value_equal(leg, tnio_value_at(legs, last + 1))) {
            last++;
        }
        SCOPED_BUFFER(range);
        SCOPED_BUFFER(sectors);
        buffer_printf(&range, last > first ? "%" PRId64 " to %" PRId64 : "%" PRId64, start + first,
                      start + last);
        append_space(leg, has_charges, &sectors);
        print_line("    %-16s %s", buffer_text(&range), buffer_text(&sectors));
    }
}

static void print_chain(const tnio_value *object, bool has_charges) {
    print_symmetry(object);
    print_storage(object);
    if (text_member(object, "total_charge")) {
        print_line("  total charge %s%s", text_member(object, "total_charge"),
                   strcmp(text_member(object, "boundary"), "finite") == 0 ? "" : " per unit cell");
    }
    if (text_member(object, "total_sector")) {
        print_line("  total sector %s", text_member(object, "total_sector"));
    }
    print_form(object);
    if (int_member(object, "sites_with_extra_legs")) {
        print_line("  extra legs   on %" PRId64 " sites; the tables below leave them out",
                   int_member(object, "sites_with_extra_legs"));
    }
    print_legs(tnio_value_get(object, "physical"), "physical, at site", 0, has_charges);
    print_legs(tnio_value_get(object, "bonds"), "bond, before site", 1, has_charges);
}

static void append_name(const tnio_value *name, buffer *out) {
    const char *text = tnio_value_text(name);
    size_t shown = strnlen(text, MAX_NAME_WIDTH);
    while ((text[shown] & 0xc0) == 0x80) {
        shown--;
    }
    buffer_printf(out, "\"%.*s%s\"", (int)shown, text, text[shown] ? "..." : "");
}

static void print_wiring(const tnio_value *object) {
    static const char *const counts[][3] = {{"edges_between_cells", "edge", " into another cell"},
                                            {"hyperedges", "hyperedge", ""},
                                            {"loops", "loop", ""},
                                            {"double_bonds", "double bond", ""},
                                            {"summed_legs", "leg", " summed alone"},
                                            {"weighted_edges", "edge", " with weights"}};
    SCOPED_BUFFER(line);
    for (int64_t i = 0; i < COUNT_OF(counts); i++) {
        int64_t count = int_member(object, counts[i][0]);
        if (count > 0) {
            buffer_printf(&line, "%s%" PRId64 " %s%s%s", line.size ? ", " : "; ", count,
                          counts[i][1], plural(count), counts[i][2]);
        }
    }
    int64_t outputs = tnio_value_count(tnio_value_get(object, "outputs"));
    print_line("  edges        %" PRId64 ", with %" PRId64 " output%s%s",
               tnio_value_count(tnio_value_get(object, "edges")), outputs, plural(outputs),
               buffer_text(&line));
}

typedef struct edge_row {
    const tnio_value *first;
    int64_t place, count;
} edge_row;

static int widest_row_first(const void *a, const void *b) {
    const edge_row *x = a;
    const edge_row *y = b;
    return compare_integers((const int64_t[]){int_member(y->first, "dim"), x->place},
                            (const int64_t[]){int_member(x->first, "dim"), y->place}, 2);
}

/* One row for the outputs, or the other edges, that look alike. */
static tnio_status print_edges(const tnio_value *edges, bool of_outputs, bool has_charges,
                               tnio_error **err) {
    SCOPED(value, places);
    SCOPED_ARRAY(edge_row, rows);
    TRY(tnio_value_new(&places, err));
    TRY_ALLOCATE(rows, tnio_value_count(edges), err);
    int64_t left = 0;
    for (int64_t i = 0; i < tnio_value_count(edges); i++) {
        const tnio_value *edge = tnio_value_at(edges, i);
        SCOPED_BUFFER(space);
        if (int_member(edge, "output") != of_outputs) {
            continue;
        }
        append_space(edge, has_charges, &space);
        TRY_MEMORY(!space.failed, err);
        if (!tnio_value_get(places, space.data)) {
            int64_t place = tnio_value_count(places);
            rows[place] = (edge_row){edge, place, 0};
            TRY(put_int(places, space.data, place, err));
        }
        rows[int_member(places, space.data)].count++;
        left++;
    }
    int64_t count = tnio_value_count(places);
    qsort(rows, (size_t)count, sizeof *rows, widest_row_first);
    if (count > 0) {
        print_heading(rows[0].first, of_outputs ? "number of outputs" : "number of bonds",
                      has_charges);
    }
    for (int64_t i = 0; i < min_i64(count, MAX_NETWORK_ROWS); i++) {
        print_line("    %-16" PRId64 " %s", rows[i].count, tnio_value_key(places, rows[i].place));
        left -= rows[i].count;
    }
    if (left > 0) {
        print_line("    and %" PRId64 " more; --json lists them all", left);
    }
    return TNIO_OK;
}

static void append_ends(const tnio_value *node, buffer *out) {
    const tnio_value *edges = tnio_value_get(node, "edges");
    for (int64_t axis = 0; axis < tnio_value_count(edges); axis++) {
        if (out->size > MAX_SECTORS_WIDTH) {
            buffer_printf(out, "  and %" PRId64 " more", tnio_value_count(edges) - axis);
            break;
        }
        const tnio_value *offset = tnio_value_at(tnio_value_get(node, "offsets"), axis);
        bool is_away = false;
        buffer_append_text(out, "  ");
        append_name(tnio_value_at(edges, axis), out);
        for (int64_t i = 0; i < tnio_value_count(offset); i++) {
            is_away |= tnio_value_int(tnio_value_at(offset, i)) != 0;
        }
        for (int64_t i = 0; is_away && i < tnio_value_count(offset); i++) {
            buffer_printf(out, "%s%" PRId64 "%s", i ? "," : "(",
                          tnio_value_int(tnio_value_at(offset, i)),
                          i + 1 < tnio_value_count(offset) ? "" : ")");
        }
        buffer_printf(out, ":%" PRId64,
                      tnio_value_int(tnio_value_at(tnio_value_get(node, "shape"), axis)));
    }
}

static void print_nodes(const tnio_value *nodes, bool has_offsets) {
    int64_t count = tnio_value_count(nodes);
    if (count > 0) {
        print_line("  %-18s  edge%s:dim", "node", has_offsets ? "(offset)" : "");
    }
    for (int64_t i = 0; i < min_i64(count, MAX_NETWORK_ROWS); i++) {
        const tnio_value *node = tnio_value_at(nodes, i);
        const char *flux = text_member(node, "flux");
        SCOPED_BUFFER(name);
        SCOPED_BUFFER(ends);
        append_name(tnio_value_get(node, "name"), &name);
        append_ends(node, &ends);
        print_line("    %-16s%s%s%s", buffer_text(&name), buffer_text(&ends), flux ? "  flux " : "",
                   flux ? flux : "");
    }
    if (count > MAX_NETWORK_ROWS) {
        print_line("    and %" PRId64 " more; --json lists them all", count - MAX_NETWORK_ROWS);
    }
}

static tnio_status print_network(const tnio_value *object, bool has_charges, tnio_error **err) {
    const char *signs = text_member(object, "signs");
    SCOPED_BUFFER(prefactor);
    print_symmetry(object);
    if (signs) {
        print_line("  fermions     %s",
                   same_text(signs, "graded")
                       ? "graded: exchanging odd legs gives -1, and in before out has no sign"
                       : "in a sign convention that tnio does not know, so it is not converted");
    }
    print_storage(object);
    append_prefactor(object, "", &prefactor);
    if (prefactor.size > 0) {
        print_line("  prefactor    %s", buffer_text(&prefactor));
    }
    print_wiring(object);
    TRY(print_edges(tnio_value_get(object, "edges"), true, has_charges, err));
    TRY(print_edges(tnio_value_get(object, "edges"), false, has_charges, err));
    print_nodes(tnio_value_get(object, "nodes"), int_member(object, "translations") > 0);
    return TNIO_OK;
}

static void append_network_title(const tnio_value *object, buffer *out) {
    const tnio_value *edges = tnio_value_get(object, "edges");
    const tnio_value *states = NULL;
    int64_t nodes = tnio_value_count(tnio_value_get(object, "nodes"));
    int64_t translations = int_member(object, "translations");
    int64_t largest = -1;
    buffer_printf(out, "%s network of %" PRId64 " node%s", translations ? "infinite" : "finite",
                  nodes, plural(nodes));
    if (translations > 0) {
        buffer_printf(out, " in a cell with %" PRId64 " translation%s", translations,
                      plural(translations));
    }
    for (int64_t i = 0; i < tnio_value_count(edges); i++) {
        const tnio_value *edge = tnio_value_at(edges, i);
        const tnio_value *next = tnio_value_get(edge, "dense_dim");
        if (!int_member(edge, "output")) {
            largest = max_i64(largest, int_member(edge, "dim"));
            states = !states || tnio_value_float(next) > tnio_value_float(states) ? next : states;
        }
    }
    buffer_append_text(out, largest < 0 ? "" : ", bond dimension up to ");
    if (states) {
        append_multiplets(largest, states, out);
    } else if (largest >= 0) {
        buffer_append_integer(out, largest);
    }
}

static tnio_status append_title(const tnio_value *object, buffer *out, tnio_error **err) {
    const char *kind = text_member(object, "kind");
    if (same_text(kind, "tensor")) {
        buffer_printf(out, "tensor of rank %" PRId64, int_member(object, "rank"));
        return TNIO_OK;
    }
    if (same_text(kind, "network")) {
        append_network_title(object, out);
        return TNIO_OK;
    }
    if (!is_one_of(kind, NAMES("mps", "mpo"))) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "cannot print an object of the kind %s", kind);
    }
    int64_t sites = int_member(object, "sites");
    int64_t largest = 1;
    const tnio_value *dims = tnio_value_get(object, "bond_dims");
    for (int64_t i = 0; i < tnio_value_count(dims); i++) {
        largest = max_i64(largest, tnio_value_int(tnio_value_at(dims, i)));
    }
    buffer_printf(out, "%s %s of %" PRId64 " site%s, bond dimension up to ",
                  text_member(object, "boundary"), same_text(kind, "mps") ? "MPS" : "MPO", sites,
                  plural(sites));
    const tnio_value *states = NULL;
    dims = tnio_value_get(object, "dense_bond_dims");
    for (int64_t i = 0; i < tnio_value_count(dims); i++) {
        const tnio_value *next = tnio_value_at(dims, i);
        states = !states || tnio_value_float(next) > tnio_value_float(states) ? next : states;
    }
    if (states) {
        append_multiplets(largest, states, out);
    } else {
        buffer_append_integer(out, largest);
    }
    return TNIO_OK;
}

static tnio_status print_object(const tnio_value *object, tnio_error **err) {
    SCOPED_BUFFER(title);
    bool has_charges = tnio_value_count(tnio_value_get(object, "kinds")) > 0;
    TRY(append_title(object, &title, err));
    print_line("%s", "");
    print_line("%s: %s", text_member(object, "path"), buffer_text(&title));
    if (same_text(text_member(object, "kind"), "tensor")) {
        TRY(print_tensor(object, has_charges, err));
    } else if (same_text(text_member(object, "kind"), "network")) {
        TRY(print_network(object, has_charges, err));
    } else {
        print_chain(object, has_charges);
    }
    if (text_member(object, "missing_plugin")) {
        print_problem("note: %s", text_member(object, "missing_plugin"));
    }
    return print_attributes(object, err);
}

/* One line, with the main object if the file has one. */
static tnio_status describe_input(const invocation *call, const sweep_input *input, void *user,
                                  tnio_value *entry, tnio_error **err) {
    (void)user;
    SCOPED(document, document);
    SCOPED_BUFFER(line);
    TRY(open_operand(call, input->path, &document, err));
    TRY_AT(summarise_document(document, entry, err), err, "%s", input->path);
    if (call->flags & FLAG_JSON) {
        return TNIO_OK;
    }
    const tnio_value *objects = tnio_value_get(entry, "objects");
    int64_t count = tnio_value_count(objects);
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        bytes += min_i64(int_member(tnio_value_at(objects, i), "bytes"), INT64_MAX - bytes);
    }
    buffer_printf(&line, "%s: %s, %" PRId64 " object%s, %s", input->path,
                  text_member(entry, "format"), count, plural(count), format_size(bytes).text);
    int64_t index = 0;
    if (tnio_document_find(document, NULL, &index, NULL) == TNIO_OK) {
        const tnio_value *object = tnio_value_at(objects, index);
        const char *path = text_member(object, "path");
        bool has_charges = tnio_value_count(tnio_value_get(object, "kinds")) > 0;
        buffer_printf(&line, "; %s%s", path[1] ? path : "", path[1] ? ": " : "");
        TRY_AT(append_title(object, &line, err), err, "%s", input->path);
        buffer_printf(&line, ", %s", has_charges ? text_member(object, "symmetry_text") : "dense");
    }
    TRY_MEMORY(!line.failed, err);
    print_line("%s", buffer_text(&line));
    return TNIO_OK;
}

static tnio_status run_info(invocation *call, tnio_error **err) {
    SCOPED_SWEEP(inputs);
    TRY(sweep_find(call, false, &inputs, err));
    if (call->num_operands > 1 || !sweep_at(&inputs, 0)->is_named) {
        return sweep_each(call, &inputs, describe_input, NULL, err);
    }
    int64_t others = sweep_count(&inputs) - 1;
    if (others > 0) {
        print_problem("note: beside the run, its folder holds %" PRId64 " result%s: %s%s", others,
                      plural(others), sweep_at(&inputs, 1)->path, others > 1 ? ", ..." : "");
        TRY(tnio_options_set(call->open_options, "other_formats", "", err));
    }
    SCOPED(document, document);
    SCOPED(value, summary);
    TRY(open_operand(call, call->operands[0], &document, err));
    TRY(tnio_value_new(&summary, err));
    TRY(summarise_document(document, summary, err));
    if (call->flags & FLAG_JSON) {
        return print_json(summary, err);
    }
    const tnio_value *objects = tnio_value_get(summary, "objects");
    print_line("%s: format %s, %" PRId64 " object%s", call->operands[0],
               text_member(summary, "format"), tnio_value_count(objects),
               plural(tnio_value_count(objects)));
    TRY(print_attributes(summary, err));
    for (int64_t i = 0; i < tnio_value_count(objects); i++) {
        TRY(print_object(tnio_value_at(objects, i), err));
    }
    return TNIO_OK;
}

const command info_command = {
    .name = "info",
    .operands = "PATH...",
    .summary = "show what files hold",
    .description =
        "Shows each tensor, MPS, MPO and network in a file: its sites or nodes, symmetry, bond\n"
        "dimensions by sector, blocks and size. It reads only the structure; `tnio verify` checks\n"
        "the numbers. Bond i of a chain has i sites to its left.\n\n"
        "Several files, or a folder, give a line for each file, and with --json a list. A\n"
        "folder is searched to any depth, unless it is one document. Logs, scripts and hidden\n"
        "files are passed over. A result that cannot be opened is reported, and the exit\n"
        "status is 1. A damaged object beside sound ones is only skipped, with a note.\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .flags = FLAG_JSON | FLAG_OBJECT | FLAG_INPUT_OPTION,
    .run = run_info};
