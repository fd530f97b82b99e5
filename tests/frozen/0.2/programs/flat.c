/* A format: "FLAT", the length of a JSON description in 12 digits, that description, and then the
 * numbers of every tensor. It holds any document, and has no checksums. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tnio/format.h>

enum { MAGIC_SIZE = 4, HEAD_SIZE = 16 };

/* After an error tnio's calls do nothing, so these functions can run on to their clean-up. */

static tnio_status write_parts(void *output, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    return tnio_output_write_parts(output, count, parts, sizes, err);
}

static tnio_status save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    tnio_value *description = NULL;
    tnio_tensor **tensors = NULL;
    char *text = NULL;
    int64_t count = 0;
    (void)job;
    tnio_document_describe(document, &description, err);
    if (tnio_value_print(description, TNIO_JSON_EXACT, &text, err) == TNIO_OK) {
        char head[32];
        (void)snprintf(head, sizeof head, "FLAT%012zu", strlen(text));
        tnio_output_write(output, head, HEAD_SIZE, err);
        tnio_output_write(output, text, (int64_t)strlen(text), err);
    }
    tnio_document_list_tensors(document, &tensors, &count, err);
    for (int64_t i = 0; i < count; i++) {
        tnio_tensor_stream(tensors[i], write_parts, output, err);
    }
    tnio_free(tensors);
    tnio_free(text);
    tnio_value_free(description);
    return tnio_error_status(*err);
}

/* A position in an input. */
typedef struct place {
    tnio_input *input;
    int64_t offset;
} place;

static tnio_status read_numbers(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    const place *start = state;
    (void)tensor;
    return tnio_input_read(start->input, start->offset + offset, data, size, err);
}

static void release(void *state) {
    tnio_input_free(((place *)state)->input);
    free(state);
}

static const tnio_reader reader = {.struct_size = sizeof reader,
                                   .flags = TNIO_READER_LITTLE_ENDIAN,
                                   .read = read_numbers,
                                   .release = release};

/* Nothing is allocated for a tensor before the file is known to hold it. */
static tnio_status admit(void *user, int64_t size, int64_t num_blocks, tnio_error **err) {
    place *end = user;
    (void)num_blocks;
    if (size > tnio_input_size(end->input) - end->offset) {
        return tnio_error_set(err, TNIO_ERR_TRUNCATED, "it ends before its numbers do");
    }
    end->offset += size;
    return TNIO_OK;
}

static tnio_status attach_readers(tnio_document *document, place next, tnio_error **err) {
    tnio_tensor **tensors = NULL;
    int64_t count = 0;
    tnio_document_list_tensors(document, &tensors, &count, err);
    for (int64_t i = 0; i < count; next.offset += tnio_tensor_size(tensors[i++])) {
        place *start = malloc(sizeof *start);
        if (!start) {
            tnio_error_set(err, TNIO_ERR_MEMORY, "out of memory");
            break;
        }
        /* The reader may outlive the document. */
        *start = (place){tnio_input_retain(next.input), next.offset};
        tnio_tensor_set_reader(tensors[i], &reader, start, err);
    }
    tnio_free(tensors);
    return tnio_error_status(*err);
}

static tnio_status open_file(tnio_job *job, tnio_input *input, tnio_document *document,
                             tnio_error **err) {
    char head[HEAD_SIZE + 1] = "";
    tnio_value *description = NULL;
    tnio_input_read(input, 0, head, HEAD_SIZE, err);
    if (strspn(head + MAGIC_SIZE, "0123456789") != HEAD_SIZE - MAGIC_SIZE) {
        return tnio_error_set(err, TNIO_ERR_CORRUPT, "its description has no length");
    }
    int64_t length = strtoll(head + MAGIC_SIZE, NULL, 10);
    place start = {input, HEAD_SIZE + length};
    place end = start;
    /* A length that the file only claims must cost no memory. */
    char *text = tnio_input_require(input, start.offset, err) ? NULL : malloc((size_t)length + 1);
    if (!text) {
        return tnio_error_set(err, TNIO_ERR_MEMORY, "out of memory");
    }
    tnio_input_read(input, HEAD_SIZE, text, length, err);
    tnio_value_parse(tnio_job_context(job), text, length, TNIO_JSON_EXACT, &description, err);
    free(text);
    tnio_document_restore(document, description, admit, &end, err);
    tnio_value_free(description);
    tnio_input_expect_size(input, end.offset, err);
    return attach_readers(document, start, err);
}

static const tnio_format format = {
    .struct_size = sizeof format,
    .flags = TNIO_FORMAT_WRITES_IN_ORDER | TNIO_FORMAT_HOLDS_NETWORKS,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "example.flat",
    .alias = ".flat",
    .summary = "a JSON description, and then the raw numbers",
    .signatures = (const char *const[]){"0:464c4154", NULL},
    .open = open_file,
    .save = save,
};

TNIO_LINKED_PLUGIN(flat, "1.0", &format)
