#include "core/operations/weights.h"

static int64_t left_dim(const tnio_chain *chain, int64_t index) {
    const tnio_leg *leg = tnio_chain_leg(chain, index, TNIO_LEFT);
    return leg ? leg->dim : 1;
}

/* Whether they are vectors or square matrices that fit the bonds from `first` on. */
static bool fits_bonds(const series *weights, const tnio_chain *chain, int64_t first) {
    bool fits = true;
    for (int64_t i = 0; fits && i < weights->count; i++) {
        int64_t rank = series_rank(weights, i);
        fits = rank == 1 || rank == 2;
        for (int64_t axis = 0; fits && axis < rank; axis++) {
            fits = weights->arrays[i].tensor->pattern->legs[axis]->dim ==
                   left_dim(chain, (first + i) % chain_length(chain));
        }
    }
    return fits;
}

/* Weights may lie on the inner bonds, left of each site, right of each site, or on all. */
static bool may_start_at(const series *weights, const tnio_chain *chain, int64_t first) {
    int64_t end = first + weights->count;
    bool covers = chain->boundary == TNIO_FINITE || weights->count >= chain_length(chain);
    return covers && end >= chain_length(chain) && end <= chain_length(chain) + 1 &&
           fits_bonds(weights, chain, first);
}

/* A finite chain's edges take no weights, so those stay arrays. */
static tnio_status put_weights(series *weights, const char *choice, tnio_chain *chain,
                               tnio_error **err) {
    int64_t length = chain_length(chain);
    bool are_left = !same_text(choice, "right") && may_start_at(weights, chain, 0);
    bool are_right = !same_text(choice, "left") && may_start_at(weights, chain, 1);
    if (are_left && are_right && length > 1) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "%s fits on both sides of the first site; give weights=left or weights=right",
                    weights->arrays[0].path);
    }
    if (!are_left && !are_right) {
        return FAIL(err, TNIO_ERR_MISMATCH, "its weights from %s on do not fit on the %s",
                    weights->arrays[0].path, choice);
    }
    for (int64_t i = 0; i < min_i64(weights->count, length); i++) {
        int64_t bond = (i + !are_left) % length;
        if (bond > 0 || chain->boundary == TNIO_INFINITE) {
            TRY(tnio_chain_set_weights(chain, bond, weights->arrays[i].tensor, err));
            weights->arrays[i].is_taken = true;
        }
    }
    return TNIO_OK;
}

/* Gives the first two series below a folder that could be the weights. */
static void search_folder(const series_list *list, series *sites, int64_t length,
                          const tnio_chain *chain, series *found[2]) {
    const char *folder = sites->arrays[0].stencil;
    int64_t low = 0;
    for (int64_t high = list->num_flat; low < high;) {
        int64_t middle = low + (high - low) / 2;
        bool is_before =
            strncmp(list->flat[middle]->arrays[0].stencil, folder, (size_t)length + 1) < 0;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    for (int64_t i = low; !found[1] && i < list->num_flat; i++) {
        series *other = list->flat[i];
        if (strncmp(other->arrays[0].stencil, folder, (size_t)length + 1) != 0) {
            break;
        }
        if (other != sites && (may_start_at(other, chain, 0) || may_start_at(other, chain, 1))) {
            found[found[0] != NULL] = other;
        }
    }
}

/* In the sites' folder, or else in the one above it. */
static void find_weights(const series_list *list, series *sites, const tnio_chain *chain,
                         series *found[2]) {
    const char *stencil = sites->arrays[0].stencil;
    int64_t folder = stencil_folder(stencil);
    search_folder(list, sites, folder, chain, found);
    const char *parent = memrchr(stencil, '/', (size_t)folder);
    if (!found[0] && parent) {
        search_folder(list, sites, parent - stencil, chain, found);
    }
}

tnio_status settle_weights(const tnio_job *job, const series_list *list, series *sites,
                           tnio_chain *chain, tnio_error **err) {
    const char *choice = tnio_job_option(job, "weights");
    series *found[2] = {NULL, NULL};
    if (same_text(choice, "absorbed") || (!choice && chain->kind == TNIO_MPO)) {
        return TNIO_OK;
    }
    find_weights(list, sites, chain, found);
    if (!found[0]) {
        return choice ? FAIL(err, TNIO_ERR_MISMATCH, "no numbered weights fit its bonds") : TNIO_OK;
    }
    if (!choice) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the arrays from %s on fit its bonds; give weights=between if they go between "
                    "the sites, as in Vidal's form, or weights=absorbed if the sites alone are the "
                    "state",
                    found[0]->arrays[0].path);
    }
    if (found[1]) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "both %s and %s could be its weights",
                    found[0]->arrays[0].path, found[1]->arrays[0].path);
    }
    return put_weights(found[0], choice, chain, err);
}

static bool is_bond_dim(const tnio_value *dims, int64_t dim) {
    char key[24];
    (void)snprintf(key, sizeof key, "%" PRId64, dim);
    return tnio_value_get(dims, key) != NULL;
}

static tnio_status add_dim(tnio_value *dims, int64_t dim, tnio_error **err) {
    char key[24];
    (void)snprintf(key, sizeof key, "%" PRId64, dim);
    return dim > 1 ? put_bool(dims, key, true, err) : TNIO_OK;
}

/* Also their sum, with and without the edges, for weights that are joined into one vector. */
static tnio_status list_bond_dims(const tnio_document *document, tnio_value *dims,
                                  tnio_error **err) {
    for (int64_t i = 0; i < document_length(document); i++) {
        const tnio_chain *chain = document_object(document, i)->chain;
        int64_t sum = 0;
        for (int64_t bond = 0; bond < tnio_chain_num_sites(chain); bond++) {
            TRY(add_dim(dims, left_dim(chain, bond), err));
            sum += min_i64(left_dim(chain, bond), INT64_MAX - 1 - sum);
        }
        for (int64_t edges = -1; edges <= 1 && sum > tnio_chain_num_sites(chain); edges++) {
            TRY(add_dim(dims, sum + edges, err));
        }
    }
    return TNIO_OK;
}

/* A vector, a matrix, or a stack of either. */
static bool may_hold_weights(const pattern *shape, const tnio_value *dims) {
    if (shape->rank == 3) {
        int64_t middle = shape->legs[1]->dim;
        return (middle == shape->legs[0]->dim || middle == shape->legs[2]->dim) &&
               is_bond_dim(dims, middle);
    }
    return (shape->rank == 1 || shape->rank == 2) &&
           (is_bond_dim(dims, shape->legs[0]->dim) ||
            is_bond_dim(dims, shape->legs[shape->rank - 1]->dim));
}

/* Leaves `path` at a list of floats as long as a bond, if there is one. */
static bool find_list(const tnio_value *value, const tnio_value *dims, buffer *path) {
    if (tnio_value_type(value) == TNIO_LIST &&
        tnio_value_type(tnio_value_at(value, 0)) == TNIO_FLOAT) {
        return is_bond_dim(dims, tnio_value_count(value));
    }
    int64_t length = path->size;
    for (int64_t i = 0; i < tnio_value_count(value); i++) {
        if (tnio_value_key(value, i)) {
            buffer_printf(path, "/%s", tnio_value_key(value, i));
        }
        if (find_list(tnio_value_at(value, i), dims, path)) {
            return true;
        }
        buffer_truncate(path, length);
    }
    return false;
}

tnio_status advise_of_loose_weights(tnio_job *job, const series_list *list,
                                    const tnio_document *chains, tnio_error **err) {
    SCOPED(value, dims);
    SCOPED_BUFFER(path);
    SCOPED_BUFFER(text);
    TRY(tnio_value_new(&dims, err));
    TRY(list_bond_dims(chains, dims, err));
    const numbered_array *arrays = list->arrays.data;
    bool found = false;
    for (int64_t i = 0; !found && i < BUFFER_COUNT(&list->arrays, numbered_array); i++) {
        found = !arrays[i].is_taken && may_hold_weights(arrays[i].tensor->pattern, dims);
        buffer_append_text(&path, found ? arrays[i].path : "");
    }
    for (int64_t i = 0; !found && i < document_length(chains); i++) {
        found = find_list(&document_object(chains, i)->chain->attributes, dims, &path);
    }
    if (found || find_list(&chains->attributes, dims, &path)) {
        buffer_printf(
            &text,
            "the sites alone are taken as the state (weights=absorbed says so); if %.200s "
            "holds weights that go between them, that is wrong: save those as numbered "
            "arrays and give weights=between, or pass them to Python's tnio.Chain",
            buffer_text(&path));
        tnio_job_advise(job, buffer_text(&text));
    }
    return TNIO_OK;
}
