#include "modules/check/documents.h"

#include "support/system/files.h"

enum { MOST_SECTORS = 4 };

tnio_status fill_sample(tnio_tensor *tensor, tnio_error **err) {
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
    TRY(fill_sample(tensor, err));
    return tnio_document_add_tensor(document, path, tensor, err);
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

static void keep_first(void *text, const char *difference) {
    if (((buffer *)text)->size == 0) {
        buffer_append_text(text, difference);
    }
}

tnio_status check_same_document(const tnio_document *saved, const tnio_document *loaded,
                                tnio_error **err) {
    SCOPED(options, options);
    SCOPED_BUFFER(first);
    int64_t count = 0;
    TRY(tnio_options_new(&options, err));
    tnio_options_on_note(options, keep_first, &first);
    TRY(tnio_document_diff(saved, loaded, options, &count, err));
    return count ? FAIL(err, TNIO_ERR_MISMATCH, "it gave something else than was saved: %s",
                        buffer_text(&first))
                 : TNIO_OK;
}

tnio_status check_round_trips(const subject *self, const tnio_document *document,
                              tnio_error **err) {
    static const char *const formats[] = {"cbor", "npz", "hdf5"};
    if (!self->directory) {
        return skip_check(self, "no directory can be created below TMPDIR");
    }
    bool has_any = false;
    for (int64_t i = 0; i < COUNT_OF(formats); i++) {
        SCOPED(document, loaded);
        SCOPED_ARRAY(char, path);
        const void *format = NULL;
        if (tnio_context_find(self->ctx, TNIO_FORMAT_INTERFACE, formats[i], &format, NULL)) {
            continue;
        }
        has_any = true;
        announce(self, "a round trip through %s", formats[i]);
        TRY(join_path(self->directory, formats[i], &path, err));
        save_unsynced(formats[i], document, path, err);
        tnio_load(self->ctx, path, NULL, &loaded, err);
        TRY_AT(check_same_document(document, loaded, err), err, "through %s", formats[i]);
    }
    return has_any ? TNIO_OK : skip_check(self, "no native format is installed");
}
