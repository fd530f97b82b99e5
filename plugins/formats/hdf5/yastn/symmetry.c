/* YASTN's symmetries, which are products of U(1) and Z_N, and their names. */
#include "plugins/formats/hdf5/yastn/yastn.h"

const yastn_symmetry yastn_symmetries[YASTN_NUM_SYMMETRIES] = {
    {0, {0}}, {1, {0}}, {1, {2}}, {1, {3}}, {2, {0, 0}}, {2, {2, 0}}, {3, {0, 0, 2}}};

yastn_name yastn_spell(const yastn_symmetry *self) {
    yastn_name name = {"dense"};
    size_t size = 0;
    for (int64_t i = 0; i < self->width; i++) {
        size += (size_t)snprintf(name.text + size, sizeof name.text - size, "%s%c%" PRId64,
                                 i ? "x" : "", self->moduli[i] ? 'Z' : 'U',
                                 max_i64(self->moduli[i], 1));
    }
    return name;
}

tnio_status yastn_symmetry_of(const tnio_symmetry *symmetry, yastn_symmetry *out,
                              tnio_error **err) {
    *out = (yastn_symmetry){.width = tnio_symmetry_num_kinds(symmetry)};
    if (out->width > YASTN_MAX_CHARGES) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "yastn holds at most %d charges", YASTN_MAX_CHARGES);
    }
    for (int64_t i = 0; i < out->width; i++) {
        const tnio_symmetry *kind = tnio_symmetry_kind(symmetry, i);
        if (same_text(tnio_symmetry_id(kind), "tnio.zn")) {
            out->moduli[i] = tnio_symmetry_params(kind)[0];
        } else if (!same_text(tnio_symmetry_id(kind), "tnio.u1")) {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "YASTN has no symmetry %s",
                        tnio_symmetry_name(kind));
        }
    }
    return TNIO_OK;
}

tnio_status yastn_parse_symmetry(tnio_context *ctx, const char *text, yastn_symmetry *out,
                                 tnio_error **err) {
    SCOPED_BUFFER(spelling);
    SCOPED(symmetry, symmetry);
    SCOPED(error, failure);
    if (equal_ignoring_case(text, "dense") || equal_ignoring_case(text, "none")) {
        text = "trivial";
    }
    /* YASTN puts no spaces around an x, and its older releases write U(1). */
    while (*text) {
        bool is_u1 = strncasecmp(text, "U(1)", strlen("U(1)")) == 0;
        if (is_u1 || *text == 'x' || *text == 'X') {
            buffer_append_text(&spelling, is_u1 ? "U1" : " x ");
        } else {
            buffer_append(&spelling, text, 1);
        }
        text += is_u1 ? strlen("U(1)") : 1;
    }
    TRY_MEMORY(!spelling.failed, err);
    tnio_symmetry_parse(ctx, buffer_text(&spelling), &symmetry, &failure);
    if (failure || yastn_symmetry_of(symmetry, out, &failure) != TNIO_OK) {
        return tnio_error_status(failure) == TNIO_ERR_MEMORY
                   ? pass_error(err, &failure)
                   : FAIL(err, TNIO_ERR_OPTION,
                          "symmetry: it must be dense, or a product of U1 and ZN such as U1xU1xZ2");
    }
    return TNIO_OK;
}

tnio_status yastn_build_symmetry(tnio_context *ctx, const yastn_symmetry *self, uint32_t fermionic,
                                 tnio_symmetry **out, tnio_error **err) {
    SCOPED_SYMMETRIES(kinds);
    if (self->width == 0) {
        return tnio_symmetry_new(ctx, NULL, 0, NULL, out, err);
    }
    TRY_MEMORY(symmetry_list_allocate(&kinds, self->width), err);
    for (int64_t i = 0; i < self->width; i++) {
        bool is_cyclic = self->moduli[i] != 0;
        TRY(tnio_symmetry_new(ctx, is_cyclic ? "tnio.zn" : "tnio.u1", is_cyclic, &self->moduli[i],
                              &kinds.items[i], err));
        TRY(tnio_symmetry_set_counts_fermions(kinds.items[i], (fermionic >> i & 1U) != 0, err));
    }
    if (self->width == 1) {
        *out = TAKE(kinds.items[0]);
        return TNIO_OK;
    }
    return tnio_symmetry_new_product(self->width, kinds.items, out, err);
}
