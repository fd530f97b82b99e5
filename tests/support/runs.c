#include "tests/support/runs.h"

#include <stdio.h>
#include <unistd.h>

tnio_value *yaml(const char *text) {
    tnio_value *value = NULL;
    OK(tnio_value_parse(context, text, (int64_t)strlen(text), TNIO_YAML, &value, &error));
    return value;
}

tnio_value *sample_config(double coupling) {
    tnio_value *config = yaml("schema_version: tnio-config-v1\n"
                              "run_id: chain\n"
                              "conventions: {basis: z}\n"
                              "model: {kind: heisenberg, num_sites: 4, coefficients: {}}\n"
                              "solver: {backend: dmrg, dtype: f64}\n");
    OK(put_float(tnio_value_get(tnio_value_get(config, "model"), "coefficients"), "J", coupling,
                 &error));
    return config;
}

tnio_value *at_step(uint64_t step) {
    tnio_value *progress = yaml("{}");
    OK(tnio_value_set_uint(tnio_value_put(progress, "step", &error), step, &error));
    return progress;
}

tnio_document *state_of(uint64_t step) {
    return sample_document((sample){.kind = TNIO_MPS, .seed = step});
}

tnio_document *sample_vectors(int64_t count, int64_t size, uint64_t seed) {
    SCOPED(symmetry, trivial);
    tnio_document *document = NULL;
    trivial = sample_symmetry("trivial");
    OK(tnio_document_new(context, &document, &error));
    for (int64_t i = 0; i < count; i++) {
        SCOPED(leg, leg);
        SCOPED(tensor, tensor);
        char path[32];
        (void)snprintf(path, sizeof path, "/v%05d", (int)i);
        tnio_leg_new(trivial, TNIO_OUT, 1, NULL, &(int64_t){size / 8 + 3}, &leg, &error);
        OK(tnio_tensor_new(trivial, "f64", TNIO_ROW_MAJOR, 1, &leg, NULL, &tensor, &error));
        fill_tensor(tensor, &seed, false);
        OK(tnio_document_add_tensor(document, path, tensor, &error));
    }
    return document;
}

void save_step(tnio_run *run, uint64_t step) {
    SCOPED(value, progress);
    SCOPED(document, state);
    progress = at_step(step);
    state = state_of(step);
    OK(tnio_run_save(run, state, progress, NULL, &error));
}

void write_text(const char *path, const char *text) {
    write_file(path, text, (int64_t)strlen(text));
}

void edit_text(const char *path, const char *from, const char *to) {
    SCOPED_BUFFER(before);
    SCOPED_BUFFER(after);
    read_file(path, &before);
    assert_contains(buffer_text(&before), from);
    const char *text = buffer_text(&before);
    const char *found = strstr(text, from);
    buffer_printf(&after, "%.*s%s%s", (int)(found - text), text, to, found + strlen(from));
    write_file(path, after.data, after.size);
}

void flip_bit(const char *path, int64_t offset) {
    SCOPED_BUFFER(bytes);
    read_file(path, &bytes);
    ((unsigned char *)bytes.data)[offset < 0 ? bytes.size + offset : offset] ^= 1;
    write_file(path, bytes.data, bytes.size);
}

bool exists(const char *path) {
    return access(path, F_OK) == 0;
}
