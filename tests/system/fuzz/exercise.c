/* What the targets do with whatever opens, and what must then hold. */
#include <stdio.h>
#include <tnio/module.h>

#include "tests/system/fuzz/fuzz.h"

enum { MOST_BYTES = 1 << 20 };

void require(bool is_kept, const char *promise, const tnio_error *error) {
    if (!is_kept) {
        (void)fprintf(stderr, "broken promise: %s (%s: %s)\n", promise,
                      tnio_status_name(tnio_error_status(error)), tnio_error_message(error));
        abort();
    }
}

bool settle(tnio_error **error) {
    SCOPED(error, taken);
    taken = TAKE(*error);
    const char *message = tnio_error_message(taken);
    require(*message && utf8_is_valid(message) && !strpbrk(message, "\n\r\x1b"),
            "a message is one printable line", taken);
    require(tnio_error_status(taken) != TNIO_ERR_MEMORY, "a small input needs little memory",
            taken);
    require(tnio_error_status(taken) != TNIO_ERR_ARGUMENT, "a file is not the caller's mistake",
            taken);
    return !taken;
}

void write_whole(const char *path, const void *data, int64_t size) {
    FILE *file = fopen(path, "wb");
    if (file) {
        require(fwrite(data, 1, (size_t)size, file) == (size_t)size && fclose(file) == 0,
                "the scratch file is written", NULL);
    }
}

void unbundle(const buffer *input,
              void (*take)(void *user, const char *name, const buffer *content), void *user) {
    const char *end = buffer_text(input) + input->size;
    for (const char *next = buffer_text(input); next < end;) {
        const char *stop = memmem(next, (size_t)(end - next), BUNDLE_END, strlen(BUNDLE_END));
        stop = stop ? stop : end;
        const char *line_end = memchr(next, '\n', (size_t)(stop - next));
        SCOPED_BUFFER(name);
        SCOPED_BUFFER(content);
        if (line_end) {
            buffer_append(&name, next, line_end - next);
            buffer_append(&content, line_end + 1, stop - line_end - 1);
            take(user, name.data, &content);
        }
        next = stop == end ? end : stop + strlen(BUNDLE_END);
    }
}

tnio_document *open_bytes(const buffer *file, tnio_error **error) {
    SCOPED(input, input);
    tnio_document *document = NULL;
    tnio_input_from_memory(buffer_text(file), file->size, "input", &input, error);
    tnio_open_from(context, input, any_gauge, &document, error);
    return document;
}

static void read_some_blocks(const tnio_tensor *tensor) {
    tnio_error *error = NULL;
    int64_t count = tnio_tensor_check_plugins(tensor, NULL) ? 0 : tnio_tensor_num_blocks(tensor);
    for (int64_t block = 0; block < count; block += 1 + count / 3) {
        int64_t size = 0;
        SCOPED_ARRAY(char, copy);
        const void *view = NULL;
        tnio_tensor_block(tensor, block, NULL, NULL, NULL, &size, &error);
        copy = allocate_array(size, 1);
        tnio_tensor_read_block(tensor, block, TNIO_STORED_ORDER, copy, size, &error);
        tnio_tensor_view_block(tensor, block, 0, &view, &error);
        require(!settle(&error) || memcmp(copy, view, (size_t)size) == 0,
                "a view shows what a read gives", NULL);
    }
}

/* A native format gives the same document back, and any format can open what it wrote. */
static void convert(const tnio_document *document, const char *format, bool is_native) {
    tnio_error *error = NULL;
    SCOPED(options, options);
    SCOPED(output, output);
    SCOPED(document, again);
    tnio_options_new(&options, &error);
    tnio_options_set(options, "format", format, &error);
    tnio_output_to_memory(&output, &error);
    tnio_save_to(document, output, options, &error);
    if (settle(&error)) {
        buffer file = {0};
        int64_t differences = 0;
        file.data = (void *)tnio_output_data(output, &file.size);
        again = open_bytes(&file, &error);
        is_native ? tnio_document_diff(document, again, NULL, &differences, &error)
                  : tnio_document_verify(again, NULL, &error);
        require(!differences && (!error || tnio_error_status(error) == TNIO_ERR_LIMIT),
                "what was saved comes back", error);
        settle(&error);
    }
}

/* A chain becomes a network and a network a chain, and each is saved and made dense. */
static void change_kind(const tnio_document *document, int64_t index) {
    tnio_error *error = NULL;
    const tnio_network *network = tnio_document_network_at(document, index);
    const tnio_chain *chain = tnio_document_chain_at(document, index);
    SCOPED(network, as_network);
    SCOPED(chain, as_chain);
    SCOPED(document, changed);
    tnio_document_new(context, &changed, &error);
    if (network) {
        tnio_network_check_edges(network, &error);
        settle(&error);
        convert(document, "dense", false);
        tnio_network_to_chain(network, 0, NULL, &as_chain, &error);
        tnio_document_add_chain(changed, "/", as_chain, &error);
    } else if (chain) {
        tnio_chain_to_network(chain, NULL, &as_network, &error);
        tnio_document_add_network(changed, "/", as_network, &error);
    }
    if (settle(&error) && (network || chain)) {
        as_chain ? tnio_chain_check_bonds(as_chain, &error)
                 : tnio_network_check_edges(as_network, &error);
        require(!error, "a conversion gives ends that agree", error);
        convert(changed, "cbor", true);
        convert(changed, "dense", false);
    }
}

void exercise(tnio_document *document, int64_t choice) {
    static const char *const formats[] = {"cbor", "npz", "ariadnetor", "tenet", "dense"};
    tnio_error *error = NULL;
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    int64_t size = 0;
    tnio_document_list_tensors(document, &tensors, &count, &error);
    for (int64_t i = 0; i < count; i++) {
        size += min_i64(tnio_tensor_size(tensors[i]), MOST_BYTES);
    }
    if (size >= MOST_BYTES) {
        return;
    }
    for (int64_t i = 0; i < count; i += 1 + count / 3) {
        read_some_blocks(tensors[i]);
    }
    tnio_document_verify(document, NULL, &error);
    if (settle(&error)) {
        (void)(choice % 2 && tnio_document_load(document, NULL, &error));
        settle(&error);
        convert(document, formats[choice % COUNT_OF(formats)], choice % COUNT_OF(formats) < 2);
        change_kind(document, choice % max_i64(tnio_document_num_objects(document), 1));
    }
}

static void exercise_as_chain(tnio_document *document, int64_t choice) {
    tnio_error *error = NULL;
    SCOPED(options, options);
    SCOPED(document, chains);
    tnio_options_new(&options, &error);
    tnio_options_set(options, "any_gauge", "true", &error);
    tnio_options_set(options, "as", choice % 3 ? "mps" : "mpo", &error);
    tnio_options_set(options, "boundary", choice % 4 ? "finite" : "infinite", &error);
    tnio_options_set(options, "weights", choice % 7 > 2 ? "between" : "absorbed", &error);
    tnio_document_admit(document, options, &chains, &error);
    if (settle(&error) && chains != document) {
        exercise(chains, choice);
    }
}

void open_and_exercise(const buffer *file) {
    tnio_error *error = NULL;
    SCOPED(document, document);
    /* libhdf5 is not ours to fuzz. */
    document = memmem(buffer_text(file), (size_t)file->size, "\x89HDF", 4)
                   ? NULL
                   : open_bytes(file, &error);
    if (settle(&error) && document) {
        exercise_as_chain(document, file->size);
        exercise(document, file->size);
    }
}
