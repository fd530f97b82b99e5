/* write_archive stored|deflated PART_SIZE
 *
 * Drives the ZIP and NPY writers for test_framing.py. Each line of standard input is a member:
 *     NAME SIZE                       SIZE bytes of a pattern, from blocks of PART_SIZE
 *     NAME SIZE CODE C|F EXTENT...    the same after an NPY header
 * The archive goes to standard output. */
#include <stdio.h>
#include <unistd.h>

#include "plugins/formats/npz/npy/header.h"
#include "plugins/formats/npz/zip/writer.h"
#include "support/checked.h"
#include "support/fail.h"
#include "support/scoped.h"

enum { PERIOD = 1 << 20 };

static unsigned char pattern[PERIOD];
static buffer request;
static bool deflate;
static int64_t part_size;
static tnio_context *context;

static tnio_status read_pattern(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    (void)state, (void)tensor, (void)err;
    for (int64_t i = 0; i < size; i++) {
        ((unsigned char *)data)[i] = pattern[(offset + i) % PERIOD];
    }
    return TNIO_OK;
}

/* Its bytes lie in memory if `part_size` cuts them, each block apart. */
static tnio_status new_bytes(int64_t size, tnio_tensor **out, tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader, .read = read_pattern};
    SCOPED(symmetry, none);
    SCOPED(leg, leg);
    SCOPED_ARRAY(int64_t, dims);
    int64_t count = part_size < size && size <= PERIOD ? (size - 1) / part_size + 1 : 1;
    TRY_ALLOCATE(dims, count, err);
    for (int64_t i = 0; i < count; i++) {
        dims[i] = i + 1 < count ? part_size : size - i * part_size;
    }
    tnio_symmetry_new(context, NULL, 0, NULL, &none, err);
    tnio_leg_new(none, TNIO_OUT, count, NULL, dims, &leg, err);
    TRY(tnio_tensor_new(none, "uint8", TNIO_ROW_MAJOR, 1, &leg, NULL, out, err));
    TRY(tnio_tensor_set_reader(*out, &reader, NULL, err));
    for (int64_t i = 0; count > 1 && i < count; i++) {
        TRY(tnio_tensor_set_block(*out, i, pattern + i * part_size, dims[i], err));
    }
    return TNIO_OK;
}

static tnio_status add_member(zip_writer *zip, char *line, tnio_error **err) {
    SCOPED_BUFFER(header);
    SCOPED_BUFFER(shape);
    const char *name = strsep(&line, " ");
    int64_t size = strtoll(strsep(&line, " "), NULL, 10);
    SCOPED(tensor, bytes);
    if (size > 0) {
        TRY(new_bytes(size, &bytes, err));
    }
    if (line) {
        npy_header array = {.code = strsep(&line, " ")};
        array.order = *strsep(&line, " ") == 'F' ? TNIO_COLUMN_MAJOR : TNIO_ROW_MAJOR;
        for (; line; array.rank++) {
            int64_t extent = strtoll(strsep(&line, " "), NULL, 10);
            buffer_append(&shape, &extent, sizeof extent);
        }
        array.shape = shape.data;
        TRY(npy_write_header(&array, &header, err));
    }
    return zip_add(zip, name, (zip_content){header.data, header.size, bytes, -1, NULL}, err);
}

static tnio_status add_members(const void *lines, zip_writer *zip, tnio_error **err) {
    SCOPED_BUFFER(copy);
    buffer_append_text(&copy, lines);
    for (char *rest = copy.data; rest && *rest;) {
        TRY(add_member(zip, strsep(&rest, "\n"), err));
    }
    return TNIO_OK;
}

static tnio_status save(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err) {
    (void)document;
    context = tnio_job_context(job);
    return zip_write(job, output, deflate, add_members, buffer_text(&request), err);
}

static const tnio_format format = {
    .struct_size = sizeof format, .interface = TNIO_FORMAT_INTERFACE, .id = "zip", .save = save};
TNIO_LINKED_PLUGIN(zip, "1", &format)

int main(int argc, char **argv) {
    if (argc != 3) {
        return 2;
    }
    deflate = strcmp(argv[1], "deflated") == 0;
    part_size = strtoll(argv[2], NULL, 10);
    for (uint64_t i = 0; i < PERIOD; i++) {
        pattern[i] = (unsigned char)(i * i * i % 1000003 % 61);
    }
    for (int next = getchar(); next != EOF; next = getchar()) {
        buffer_append(&request, &(char){(char)next}, 1);
    }

    SCOPED(error, err);
    SCOPED(context, ctx);
    SCOPED(document, document);
    SCOPED(options, options);
    SCOPED(output, output);
    tnio_context_new(NULL, &ctx, &err);
    tnio_context_add_plugin(ctx, tnio_plugin_v1(), &err);
    tnio_document_new(ctx, &document, &err);
    tnio_options_new(&options, &err);
    tnio_options_set(options, "format", "zip", &err);
    tnio_output_to_fd(STDOUT_FILENO, "archive", &output, &err);
    if (tnio_save_to(document, output, options, &err) != TNIO_OK) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(err));
    }
    return err != NULL;
}
