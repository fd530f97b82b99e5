#include "tests/frozen/golden.h"

#include "tests/support/rich.h"
#include "tests/support/samples.h"

const golden_file golden_files[] = {
    {"0.1/files/all.tnio", {"format=cbor"}, true},
    {"0.1/files/small-chunks.tnio", {"format=cbor", "chunk_size=4096"}, true},
    {"0.1/files/all.npz", {"format=npz"}, true},
    {"0.1/files/packed.npz", {"format=npz", "layout=packed"}, true},
    {"0.1/files/compressed.npz", {"format=npz", "compress=true"}, false},
#ifdef HAVE_HDF5
    {"0.1/files/all.h5", {"format=hdf5"}, false},
    {"0.1/files/blocks.h5", {"format=hdf5", "layout=blocks", "compress=true"}, false},
    {"0.1/files/group.h5", {"format=hdf5", "group=/results/first"}, false},
#endif
    {NULL, {NULL}, false},
};

static void add_sample(tnio_document *document, const char *name, sample spec) {
    SCOPED(tensor, tensor);
    SCOPED_BUFFER(path);
    spec.raw_bits = true;
    tensor = sample_tensor(spec);
    buffer_printf(&path, "/samples/%s", name);
    OK(tnio_document_add_tensor(document, buffer_text(&path), tensor, &error));
}

tnio_document *golden_document(void) {
    static const char *const scalars[] = {"f16", "bf16", "f32", "f64", "c64", "c128", "i32", "i64"};
    static const char *const symmetries[] = {"Z5", "fZ2", "SU2", "SU3", "(fZ2 x U1) x SU2"};
    SCOPED(document, rich);
    tnio_document *document = NULL;
    rich = rich_document();
    OK(tnio_document_new(context, &document, &error));
    OK(tnio_value_set_copy(tnio_document_attributes(document), tnio_document_attributes(rich),
                           &error));
    for (int64_t i = 0; i < tnio_document_num_objects(rich); i++) {
        const char *path = tnio_document_path(rich, i);
        tnio_tensor *tensor = tnio_document_tensor_at(rich, i);
        if (!tensor) {
            OK(tnio_document_add_chain(document, path, tnio_document_chain_at(rich, i), &error));
        } else if (!strstr(path, "/many/") && !strstr(path, "/large")) {
            OK(tnio_document_add_tensor(document, path, tensor, &error));
        }
    }
    for (int64_t i = 0; i < COUNT_OF(scalars); i++) {
        add_sample(document, scalars[i], (sample){.scalar = scalars[i], .max_dim = 2});
    }
    for (int64_t i = 0; i < COUNT_OF(symmetries); i++) {
        add_sample(document, symmetries[i], (sample){.symmetry = symmetries[i], .max_dim = 1});
    }
    add_sample(document, "several chunks", (sample){.max_dim = 20, .order = TNIO_COLUMN_MAJOR});
    return document;
}
