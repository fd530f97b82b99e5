/* write_archive stored|deflated PART_SIZE
 *
 * Drives the ZIP and NPY writers for test_framing.py. Each line of standard input is a member:
 *     NAME SIZE                       SIZE bytes of a pattern, given in parts of PART_SIZE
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

typedef struct member {
    buffer *header;
    int64_t size;
} member;

static tnio_status stream_member(void *source, tnio_consume_fn consume, void *user,
                                 tnio_error **err) {
    const member *self = source;
    const void *header = self->header->data;
    TRY(consume(user, 1, &header, &self->header->size, err));
    for (int64_t done = 0; done < self->size;) {
        const void *parts[] = {pattern + done % PERIOD, NULL};
        int64_t sizes[] = {min_i64(part_size, min_i64(self->size - done, PERIOD - done % PERIOD)),
                           0};
        TRY(consume(user, 2, parts, sizes, err));
        done += sizes[0];
    }
    return TNIO_OK;
}

static tnio_status add_member(zip_writer *zip, char *line, tnio_error **err) {
    SCOPED_BUFFER(header);
    SCOPED_BUFFER(shape);
    const char *name = strsep(&line, " ");
    member added = {&header, strtoll(strsep(&line, " "), NULL, 10)};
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
    return zip_add(zip, name, header.size + added.size, stream_member, &added, err);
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
    (void)job, (void)document;
    return zip_write(output, deflate, add_members, buffer_text(&request), err);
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
    tnio_context_new_bare(&ctx, &err);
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
