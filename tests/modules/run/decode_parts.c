/* decode_parts FILE...: gives each file to the parquet plugin, and prints a line with the outcome.
 */
#include <inttypes.h>
#include <stdio.h>
#include <tnio/table.h>

#include "support/buffer.h"
#include "support/fail.h"
#include "support/scoped.h"

static tnio_status count_rows(void *count, const tnio_table *rows, tnio_error **err) {
    (void)err;
    *(int64_t *)count += rows->num_rows;
    return TNIO_OK;
}

static tnio_status decode(const tnio_table_format *format, const char *path, int64_t *count,
                          tnio_error **err) {
    SCOPED(input, input);
    SCOPED_ARRAY(char, bytes);
    TRY(tnio_input_from_path(path, &input, err));
    bytes = allocate_array(tnio_input_size(input), 1);
    TRY(bytes ? tnio_input_read(input, 0, bytes, tnio_input_size(input), err) : FAIL_MEMORY(err));
    return format->decode(bytes, tnio_input_size(input), count_rows, count, err);
}

int main(int argc, char **argv) {
    SCOPED(context, ctx);
    const tnio_table_format *format = NULL;
    if (tnio_context_new(NULL, &ctx, NULL) != TNIO_OK ||
        tnio_context_find(ctx, TNIO_TABLE_INTERFACE, "parquet", (const void **)&format, NULL) !=
            TNIO_OK) {
        return 1;
    }
    for (int i = 1; i < argc; i++) {
        SCOPED(error, fault);
        int64_t count = 0;
        tnio_status status = decode(format, argv[i], &count, &fault);
        if (fault) {
            printf("%s %s\n", status == TNIO_ERR_CORRUPT ? "corrupt" : "other",
                   tnio_error_message(fault));
        } else {
            printf("rows %" PRId64 "\n", count);
        }
    }
    return 0;
}
