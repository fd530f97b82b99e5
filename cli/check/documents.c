/* Documents to try plugins on. */
#include "cli/check/check.h"
#include "cli/compare.h"
#include "cli/files.h"

enum { MOST_SECTORS = 4 };

static tnio_status fill(tnio_tensor *tensor, tnio_error **err) {
    void *data = NULL;
    TRY(tnio_tensor_allocate(tensor, &data, err));
    const tnio_scalar_type *type = tnio_tensor_scalar_type(tensor);
    double step = type->number_class < TNIO_REAL ? 1 : 1 / 128.0;
    for (int64_t i = 0; i < tnio_tensor_size(tensor) / type->size; i++) {
        double pair[2] = {step * (double)(1 + i % 101), step * (double)(1 + i % 7)};
        type->from_pairs(pair, 1, (char *)data + i * type->size);
    }
    return TNIO_OK;
}

tnio_status add_sample_tensor(tnio_document *document, const char *path, tnio_symmetry *symmetry,
                              const char *scalar, int64_t count, const int64_t *labels,
                              tnio_error **err) {
    static const int64_t dims[MOST_SECTORS] = {2, 1, 3, 2};
    SCOPED(leg, out);
    SCOPED(leg, in);
    SCOPED(tensor, tensor);
    count = min_i64(count, MOST_SECTORS);
    tnio_leg_new(symmetry, TNIO_OUT, count, labels, dims, &out, err);
    tnio_leg_new(symmetry, TNIO_IN, count, labels, dims, &in, err);
    TRY(tnio_tensor_new(symmetry, scalar, TNIO_ROW_MAJOR, 3, (tnio_leg *[]){out, out, in}, NULL,
                        &tensor, err));
    TRY(fill(tensor, err));
    return tnio_document_add_tensor(document, path, tensor, err);
}

/* Two spins in a singlet's sector, or an operator on them. */
static tnio_status add_chain(tnio_document *document, const char *path, tnio_symmetry *u1,
                             int32_t kind, tnio_error **err) {
    static const int64_t labels[] = {-1, 1};
    static const int64_t zero[] = {0};
    static const int64_t ones[] = {1, 1};
    SCOPED(chain, chain);
    TRY(tnio_chain_new(u1, kind, TNIO_FINITE, &chain, err));
    for (int index = 0; index < 2; index++) {
        SCOPED_LEGS(legs);
        SCOPED(tensor, site);
        int64_t rank = kind == TNIO_MPS ? 3 : 4;
        TRY_MEMORY(leg_list_allocate(&legs, rank), err);
        for (int64_t axis = 0; axis < rank; axis++) {
            bool is_bond = axis == 0 || axis == rank - 1;
            bool is_neutral = is_bond && (kind == TNIO_MPO || (axis == 0) == (index == 0));
            tnio_leg_new(u1, axis < 2 ? TNIO_OUT : TNIO_IN, is_neutral ? 1 : 2,
                         is_neutral ? zero : labels, ones, &legs.items[axis], err);
        }
        TRY(tnio_tensor_new(u1, "f64", TNIO_COLUMN_MAJOR, rank, legs.items, NULL, &site, err));
        TRY(fill(site, err));
        TRY(tnio_chain_add_site(chain, site, NULL, err));
    }
    return tnio_document_add_chain(document, path, chain, err);
}

tnio_status sample_document(tnio_context *ctx, int64_t index, const char **name,
                            tnio_document **out, tnio_error **err) {
    static const char *const names[] = {"a dense tensor", "a complex U1 tensor", "a U1 MPS",
                                        "a U1 MPO", "several objects with attributes"};
    static const int64_t charges[] = {-1, 0, 1};
    SCOPED(symmetry, symmetry);
    *out = NULL;
    if (index >= COUNT_OF(names)) {
        return TNIO_OK;
    }
    *name = names[index];
    tnio_symmetry_parse(ctx, index ? "U1" : "trivial", &symmetry, err);
    TRY(tnio_document_new(ctx, out, err));
    if (index < 2) {
        return add_sample_tensor(*out, "/", symmetry, index ? "c128" : "f64", index ? 3 : 1,
                                 charges, err);
    }
    if (index < 4) {
        return add_chain(*out, "/", symmetry, index == 2 ? TNIO_MPS : TNIO_MPO, err);
    }
    put_text(tnio_document_attributes(*out), "$title", "\"\xce\xa8\"\n", err);
    put_float(tnio_document_attributes(*out), "bound", -__builtin_inf(), err);
    add_sample_tensor(*out, "/run/t", symmetry, "f32", 3, charges, err);
    add_sample_tensor(*out, "/run/without_blocks", symmetry, "f64", 1, charges, err);
    return add_chain(*out, "/psi", symmetry, TNIO_MPS, err);
}

tnio_status format_options(const char *format, tnio_options **out, tnio_error **err) {
    tnio_options_new(out, err);
    return tnio_options_set(*out, "format", format, err);
}

tnio_status save_unsynced(const char *format, const tnio_document *document, const char *path,
                          tnio_error **err) {
    SCOPED(options, options);
    format_options(format, &options, err);
    tnio_options_set(options, "sync", "false", err);
    return tnio_save(document, path, options, err);
}

tnio_status check_round_trips(const subject *self, const tnio_document *document,
                              tnio_error **err) {
    static const char *const formats[] = {"cbor", "npz", "hdf5"};
    bool has_any = false;
    for (int64_t i = 0; i < COUNT_OF(formats); i++) {
        SCOPED(document, loaded);
        SCOPED_ARRAY(char, path);
        const void *format = NULL;
        if (tnio_context_find(self->ctx, TNIO_FORMAT_INTERFACE, formats[i], &format, NULL)) {
            continue;
        }
        has_any = true;
        set_activity("a round trip through %s", formats[i]);
        TRY(join_path(self->directory, formats[i], &path, err));
        save_unsynced(formats[i], document, path, err);
        tnio_load(self->ctx, path, NULL, &loaded, err);
        TRY_AT(check_same_document(document, loaded, err), err, "through %s", formats[i]);
    }
    return has_any ? TNIO_OK : skip_check("no native format is installed");
}
