#include "plugins/formats/npz/plain/bases.h"

#include "plugins/formats/npz/zip/zip.h"

/* Such as "tnio bases: axis 1 spin (down, up); axis 2 spin (down, up)". */
static const char PREFIX[] = "tnio bases: ";

/* Only such a kind has a standard order to be mistaken for, and names that need no quotes. */
static bool is_built_in(const tnio_basis *basis) {
    SCOPED(basis, standard);
    return basis && tnio_basis_new(tnio_basis_kind(basis), tnio_basis_dim(basis), NULL, &standard,
                                   NULL) != TNIO_ERR_ARGUMENT;
}

tnio_status describe_bases(const tnio_tensor *site, buffer *out, tnio_error **err) {
    for (int64_t axis = 0; axis < tnio_tensor_rank(site); axis++) {
        const tnio_basis *basis = tnio_leg_basis(tnio_tensor_leg(site, axis));
        if (!is_built_in(basis)) {
            continue;
        }
        buffer_printf(out, "%saxis %" PRId64 " %s (", out->size ? "; " : PREFIX, axis,
                      tnio_basis_kind(basis));
        for (int64_t i = 0; i < tnio_basis_dim(basis); i++) {
            buffer_printf(out, "%s%s", i ? ", " : "", tnio_basis_state(basis, i));
        }
        buffer_append_text(out, ")");
    }
    TRY_MEMORY(!out->failed, err);
    if (out->size > ZIP_MAX_16) {
        buffer_truncate(out, 0);
    }
    return TNIO_OK;
}

static tnio_status fail_comment(tnio_error **err) {
    return FAIL(err, TNIO_ERR_CORRUPT, "the bases in its ZIP comment do not fit its array");
}

/* It overwrites `text`. */
static tnio_status restore_basis(char *text, int64_t rank, tnio_leg *const *legs,
                                 tnio_error **err) {
    enum { AXIS = 1, KIND, STATES };
    SCOPED_BUFFER(list);
    SCOPED(basis, basis);
    while (text) {
        const char *word = strsep(&text, " (,)");
        TRY_MEMORY(!*word || buffer_append(&list, &word, sizeof word), err);
    }
    const char *const *words = list.data;
    int64_t dim = BUFFER_COUNT(&list, char *) - STATES;
    int64_t axis = 0;
    if (dim < 1 || !parse_integer(words[AXIS], &axis) || !in_range(axis, rank) ||
        tnio_leg_dim(legs[axis]) != dim) {
        return fail_comment(err);
    }
    tnio_status status = tnio_basis_new(words[KIND], dim, words + STATES, &basis, NULL);
    TRY_MEMORY(status != TNIO_ERR_MEMORY, err);
    return is_built_in(basis) ? tnio_leg_set_basis(legs[axis], basis, err) : fail_comment(err);
}

tnio_status restore_bases(const char *comment, int64_t rank, tnio_leg *const *legs,
                          tnio_error **err) {
    if (!comment || strncmp(comment, PREFIX, strlen(PREFIX)) != 0) {
        return TNIO_OK;
    }
    SCOPED_ARRAY(char, copy);
    copy = strdup(comment + strlen(PREFIX));
    TRY_MEMORY(copy, err);
    for (char *rest = copy; rest;) {
        TRY(restore_basis(strsep(&rest, ";"), rank, legs, err));
    }
    return TNIO_OK;
}
