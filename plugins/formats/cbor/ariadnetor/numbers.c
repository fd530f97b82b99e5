/* Reads a site's numbers on demand. They lie in the file exactly as its packed bytes. */
#include "plugins/formats/cbor/ariadnetor/ariadnetor.h"

#include "support/support.h"

typedef struct site_numbers {
    tnio_input *input;
    int64_t start;
} site_numbers;

static tnio_status read_numbers(void *state, const tnio_tensor *tensor, int64_t offset,
                                int64_t size, void *data, tnio_error **err) {
    (void)tensor;
    const site_numbers *self = state;
    return tnio_input_read(self->input, self->start + offset, data, size, err);
}

static tnio_status map_numbers(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                               int32_t verify, const void **data, tnio_error **err) {
    (void)verify;
    const site_numbers *self = state;
    const void *mapped = NULL;
    TRY(tnio_input_map(self->input, self->start + offset, size, &mapped, err));
    if ((uintptr_t)mapped % (uintptr_t)tnio_tensor_scalar_type(tensor)->swap_unit != 0) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "the numbers are not aligned in this ariadnetor file; load or read them");
    }
    *data = mapped;
    return TNIO_OK;
}

static void release_numbers(void *state) {
    site_numbers *self = state;
    tnio_input_free(self->input);
    free(self);
}

tnio_status ariadnetor_attach_numbers(tnio_tensor *site, tnio_input *input, int64_t offset,
                                      tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof(tnio_reader),
                                       .flags = TNIO_READER_LITTLE_ENDIAN,
                                       .read = read_numbers,
                                       .map = map_numbers,
                                       .release = release_numbers};
    site_numbers *state = malloc(sizeof *state);
    TRY_MEMORY(state, err);
    *state = (site_numbers){tnio_input_retain(input), offset};
    return tnio_tensor_set_reader(site, &reader, state, err);
}
