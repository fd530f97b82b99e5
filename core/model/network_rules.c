/* When the edges of a network can be contracted. */
#include "core/model/network.h"

tnio_status network_check_wiring(const tnio_network *self, tnio_error **err) {
    for (int64_t i = 0; i < tnio_network_num_edges(self); i++) {
        const edge_entry *at = network_edge(self, i);
        const char *name = tnio_network_edge_name(self, i);
        REQUIRE(edge_num_ends(at) > 0, err, "no leg lies on the edge \"%.100s\"", name);
        REQUIRE(self->symmetry->num_kinds == 0 || edge_num_ends(at) + at->is_output == 2, err,
                "the edge \"%.100s\" has %" PRId64 " end%s and is %s output, but with the symmetry "
                "%s an output has one end and any other edge two",
                name, edge_num_ends(at), edge_num_ends(at) == 1 ? "" : "s",
                at->is_output ? "an" : "no", self->symmetry->name);
    }
    return TNIO_OK;
}

/* Rows of a charge and its sector, sorted. With `is_opposite`, of the charge that cancels it. */
static tnio_status list_charges(const tnio_leg *leg, bool is_opposite, int64_t **out,
                                tnio_error **err) {
    int64_t width = leg->symmetry->width;
    TRY_ALLOCATE(*out, leg->num_sectors * (width + 1), err);
    for (int64_t i = 0; i < leg->num_sectors; i++) {
        int64_t *row = *out + i * (width + 1);
        if (leg_is_negative(leg) != is_opposite) {
            sector_dual(leg->symmetry, leg_label(leg, i), row);
        } else {
            copy_integers(row, leg_label(leg, i), width);
        }
        row[width] = i;
    }
    sort_rows(*out, leg->num_sectors, width + 1);
    for (int64_t i = 1; i < leg->num_sectors; i++) {
        if (compare_integers(*out + (i - 1) * (width + 1), *out + i * (width + 1), width) == 0) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "its ends have other sectors, which cannot be matched as a charge repeats");
        }
    }
    return TNIO_OK;
}

tnio_status match_sectors(const tnio_leg *a, const tnio_leg *b, int64_t **out, tnio_error **err) {
    int64_t width = a->symmetry->width;
    SCOPED_ARRAY(int64_t, of_a);
    SCOPED_ARRAY(int64_t, of_b);
    TRY(list_charges(a, false, &of_a, err));
    TRY(list_charges(b, true, &of_b, err));
    TRY_ALLOCATE(*out, a->num_sectors, err);
    bool has_any = false;
    for (int64_t i = 0, k = 0; i < a->num_sectors; i++) {
        const int64_t *row = of_a + i * (width + 1);
        while (k < b->num_sectors && compare_integers(of_b + k * (width + 1), row, width) < 0) {
            k++;
        }
        const int64_t *other = of_b + k * (width + 1);
        bool is_shared = k < b->num_sectors && compare_integers(other, row, width) == 0;
        (*out)[row[width]] = is_shared ? other[width] : -1;
        has_any |= is_shared;
        if (is_shared && a->dims[row[width]] != b->dims[other[width]]) {
            SCOPED_BUFFER(label);
            sector_append_text(a->symmetry, leg_label(a, row[width]), &label);
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "its sector %s has the dimension %" PRId64 " at one end and %" PRId64
                        " at the other",
                        buffer_text(&label), a->dims[row[width]], b->dims[other[width]]);
        }
    }
    return has_any ? TNIO_OK
                   : FAIL(err, TNIO_ERR_MISMATCH,
                          "no charge of one end cancels one of the other; see their directions");
}

static tnio_status check_matrix(const edge_entry *at, const tnio_leg *first, const tnio_leg *second,
                                tnio_error **err) {
    const pattern *matrix = at->weights->pattern;
    if (!bond_contracts(first, second, at->weights, edge_missing_exponent(at))) {
        return FAIL(
            err, TNIO_ERR_MISMATCH,
            "its matrix of weights has other sectors, dimensions or directions than its ends");
    }
    if (matrix->symmetry->is_fermionic && (!sector_is_unit(matrix->symmetry, matrix->flux) ||
                                           !are_turned_alike(first, second, true))) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "between fermions, a matrix of weights has no flux and turns no arrow");
    }
    return TNIO_OK;
}

static tnio_status check_ends(const tnio_network *self, const edge_entry *at, tnio_error **err) {
    const tnio_leg *first = network_leg(self, edge_end(at, 0));
    for (int64_t i = 1; i < edge_num_ends(at); i++) {
        const tnio_leg *other = network_leg(self, edge_end(at, i));
        SCOPED_ARRAY(int64_t, partners);
        if (tnio_tensor_rank(at->weights) == 2 && edge_missing_exponent(at) != 0) {
            TRY(check_matrix(at, first, other, err));
        } else if (!are_turned_alike(first, other, true)) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "one end must be out and the other in, and both or neither dual");
        } else if (self->symmetry->num_kinds == 0 && first->dim != other->dim) {
            return FAIL(err, TNIO_ERR_MISMATCH,
                        "it has the dimension %" PRId64 " at one end and %" PRId64 " at another",
                        first->dim, other->dim);
        } else if (!leg_contracts_with(first, other)) {
            TRY(match_sectors(first, other, &partners, err));
        }
    }
    return TNIO_OK;
}

tnio_status tnio_network_check_edges(const tnio_network *self, tnio_error **err) {
    ENTER(err, self);
    TRY(symmetry_check_plugins(self->symmetry, err));
    TRY(network_check_wiring(self, err));
    for (int64_t i = 0; i < tnio_network_num_edges(self); i++) {
        const edge_entry *at = network_edge(self, i);
        TRY_AT(check_ends(self, at, err), err, "the edge \"%.100s\" from \"%.100s\" to \"%.100s\"",
               tnio_network_edge_name(self, i), tnio_network_node_name(self, edge_end(at, 0).node),
               tnio_network_node_name(self, edge_end(at, edge_num_ends(at) - 1).node));
    }
    return TNIO_OK;
}
