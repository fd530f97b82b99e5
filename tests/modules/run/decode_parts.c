/* decode_parts [--copy] FILE...: gives each file to the plugin for Parquet, and prints a line with
 * the outcome. With --copy each batch is encoded again, into FILE.0, FILE.1 and so on. */
#include <inttypes.h>
#include <stdio.h>
#include <tnio/table.h>

#include "support/buffer.h"
#include "support/fail.h"
#include "support/scoped.h"

typedef struct job {
    const tnio_table_format *format;
    const char *path;
    bool copies;
    int64_t num_rows, num_batches;
} job;

static tnio_status write_bytes(void *file, const void *data, int64_t size, tnio_error **err) {
    return fwrite(data, 1, (size_t)size, file) == (size_t)size
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_IO, "cannot write the copy");
}

static tnio_status receive(void *user, const tnio_table *rows, tnio_error **err) {
    job *self = user;
    self->num_rows += rows->num_rows;
    if (!self->copies) {
        return TNIO_OK;
    }
    SCOPED_BUFFER(name);
    buffer_printf(&name, "%s.%" PRId64, self->path, self->num_batches++);
    FILE *file = fopen(buffer_text(&name), "w");
    TRY(file ? TNIO_OK : FAIL(err, TNIO_ERR_IO, "cannot create the copy"));
    tnio_status status = self->format->encode(rows, write_bytes, file, err);
    (void)fclose(file);
    return status;
}

static tnio_status decode(job *self, tnio_error **err) {
    SCOPED(input, input);
    SCOPED_ARRAY(char, bytes);
    TRY(tnio_input_from_path(self->path, &input, err));
    bytes = allocate_array(tnio_input_size(input), 1);
    TRY(bytes ? tnio_input_read(input, 0, bytes, tnio_input_size(input), err) : FAIL_MEMORY(err));
    return self->format->decode(bytes, tnio_input_size(input), receive, self, err);
}

int main(int argc, char **argv) {
    SCOPED(context, ctx);
    const tnio_table_format *format = NULL;
    if (tnio_context_new(NULL, &ctx, NULL) != TNIO_OK ||
        tnio_context_find(ctx, TNIO_TABLE_INTERFACE, "parquet", (const void **)&format, NULL) !=
            TNIO_OK) {
        return 1;
    }
    bool copies = argc > 1 && strcmp(argv[1], "--copy") == 0;
    for (int i = 1 + copies; i < argc; i++) {
        SCOPED(error, fault);
        job self = {.format = format, .path = argv[i], .copies = copies};
        tnio_status status = decode(&self, &fault);
        if (fault) {
            printf("%s %s\n",
                   status == TNIO_ERR_CORRUPT ? "corrupt"
                   : status == TNIO_ERR_LIMIT ? "limit"
                                              : "other",
                   tnio_error_message(fault));
        } else {
            printf("rows %" PRId64 "\n", self.num_rows);
        }
    }
    return 0;
}
