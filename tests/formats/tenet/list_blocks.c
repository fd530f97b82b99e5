/* Opens a file for use, as an application would, and prints each tensor's blocks as JSON: their
 * keys, shapes and row-major bytes. */
#include <stdio.h>

#include "support/buffer.h"
#include "support/fail.h"
#include "support/members.h"
#include "support/scoped.h"

enum { MAX_RANK = 128 };

static tnio_status describe_block(const tnio_tensor *tensor, int64_t block, tnio_value *out,
                                  tnio_error **err) {
    const int64_t *key = NULL;
    int64_t shape[MAX_RANK];
    int64_t size = 0;
    SCOPED_BUFFER(bytes);
    SCOPED_BUFFER(hex);
    TRY(tnio_tensor_block(tensor, block, &key, shape, NULL, &size, err));
    TRY(tnio_tensor_read_block(tensor, block, TNIO_ROW_MAJOR, buffer_extend(&bytes, size), size,
                               err));
    for (int64_t i = 0; i < size; i++) {
        buffer_printf(&hex, "%02x", ((const unsigned char *)bytes.data)[i]);
    }
    put_ints(out, "key", tnio_tensor_key_width(tensor), key, err);
    put_ints(out, "shape", tnio_tensor_rank(tensor), shape, err);
    return put_text(out, "bytes", buffer_text(&hex), err);
}

static tnio_status describe_file(const char *path, char **out, tnio_error **err) {
    SCOPED(context, ctx);
    SCOPED(document, document);
    SCOPED(value, list);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    tnio_context_new(NULL, &ctx, err);
    tnio_open(ctx, path, NULL, &document, err);
    tnio_document_list_tensors(document, &tensors, &count, err);
    tnio_value_new(&list, err);
    TRY(tnio_value_set_list(list, err));
    for (int64_t i = 0; i < count; i++) {
        tnio_value *entry = tnio_value_push(list, err);
        put_text(entry, "scalar", tnio_tensor_scalar(tensors[i]), err);
        tnio_value *blocks = put_list(entry, "blocks", err);
        for (int64_t block = 0; block < tnio_tensor_num_blocks(tensors[i]); block++) {
            TRY(describe_block(tensors[i], block, tnio_value_push(blocks, err), err));
        }
    }
    return tnio_value_print(list, TNIO_JSON, out, err);
}

int main(int argc, char **argv) {
    SCOPED(error, error);
    SCOPED_ARRAY(char, text);
    if (describe_file(argc == 2 ? argv[1] : NULL, &text, &error) != TNIO_OK) {
        (void)fprintf(stderr, "%s\n", tnio_error_message(error));
        return 1;
    }
    return puts(text) < 0;
}
