/* What every native format promises. Formats and scalar types are found at run time, so a new
 * plugin is covered as soon as it is built. */
#include <fcntl.h>
#include <unistd.h>

#include "support/bytes.h"
#include "tests/formats/native/compare.h"
#include "tests/support/installed.h"
#include "tests/support/networks.h"
#include "tests/support/pipes.h"
#include "tests/support/rich.h"
#include "tests/support/samples.h"

/* A format, with at most one of its options set. */
typedef struct variant {
    const char *id;
    const char *option;
    const char *value;
} variant;

/* Tested besides each format's defaults, if the format is built. */
static const variant settings[] = {{"npz", "layout", "packed"},
                                   {"npz", "compress", "true"},
                                   {"hdf5", "layout", "blocks"},
                                   {"hdf5", "compress", "true"}};

/* Fresh for each test. The first ends with an id that is NULL, the second with NULL. */
static variant *formats;
static const tnio_scalar_type **scalars;

#define EACH_FORMAT(name) for (const variant *name = formats; (name)->id; (name)++)
#define EACH_SCALAR(name) for (const tnio_scalar_type **name = scalars; *(name); (name)++)

static variant *find_variants(void) {
    SCOPED_ARRAY(const tnio_format *, natives);
    natives = installed_vtables(TNIO_FORMAT_INTERFACE, is_native);
    buffer found = {0};
    for (const tnio_format **format = natives; *format; format++) {
        buffer_append(&found, &(variant){.id = (*format)->id}, sizeof(variant));
        for (int64_t i = 0; i < COUNT_OF(settings); i++) {
            if (strcmp(settings[i].id, (*format)->id) == 0) {
                buffer_append(&found, &settings[i], sizeof(variant));
            }
        }
    }
    buffer_append(&found, &(variant){0}, sizeof(variant));
    return buffer_take(&found);
}

static int set_up(void **state) {
    assert_int_equal(harness_set_up(state), 0);
    formats = find_variants();
    scalars = installed_vtables(TNIO_SCALAR_INTERFACE, NULL);
    return 0;
}

static int tear_down(void **state) {
    free(TAKE(formats));
    free(TAKE(scalars));
    return harness_tear_down(state);
}

static const tnio_options *saving_as(const variant *format) {
    tnio_options *options = OPTIONS("sync=false", "strict=true");
    OK(tnio_options_set(options, "format", format->id, &error));
    OK(format->option ? tnio_options_set(options, format->option, format->value, &error) : TNIO_OK);
    return options;
}

static void convert(const char *from, const char *to, const variant *format) {
    SCOPED(document, opened);
    OK(tnio_open(context, from, NULL, &opened, &error));
    OK(tnio_save(opened, to, saving_as(format), &error));
}

/* Unless `thorough`, options and the trips through other formats are left out. */
static void check_formats(const tnio_document *document, bool thorough) {
    EACH_FORMAT(format) {
        if (format->option && !thorough) {
            continue;
        }
        SCOPED(document, loaded);
        OK(tnio_save(document, "first", saving_as(format), &error));
        OK(tnio_load(context, "first", NULL, &loaded, &error));
        assert_string_equal(tnio_document_format(loaded), format->id);
        compare_documents(document, loaded);
        assert_same_documents(document, loaded);
        OK(tnio_save(loaded, "again", saving_as(format), &error));
        assert_same_files("first", "again");
        EACH_FORMAT(other) {
            if (other->option || !thorough) {
                continue;
            }
            convert("first", "other", other);
            convert("other", "back", format);
            assert_same_files("first", "back");
        }
    }
}

static void check_round_trip(const tnio_document *document) {
    check_formats(document, true);
}

/* Every form, and every 13th sample thoroughly: 13 shares no factor with any loop's length. */
static void check_sample(sample spec) {
    static const int64_t forms[][3] = {{TNIO_FORM_UNKNOWN},
                                       {TNIO_FORM_LEFT},
                                       {TNIO_FORM_RIGHT},
                                       {TNIO_FORM_MIXED, 2},
                                       {TNIO_FORM_PARTIAL, 1, 2}};
    SCOPED(document, document);
    document = sample_document(spec);
    tnio_chain *chain = tnio_document_chain_at(document, 0);
    for (int64_t i = 0; i < (chain ? COUNT_OF(forms) : 1); i++) {
        const int64_t *form = forms[i];
        OK(chain ? tnio_chain_set_form(chain, (int32_t)form[0], form[1], form[2], &error)
                 : TNIO_OK);
        check_formats(document, i == 0 && spec.seed % 13 == 0);
    }
}

static void every_kind_of_object(void **state) {
    (void)state;
    static const char *const symmetries[] = {
        "trivial", "U1", "Z2", "Z3", "U1 x Z2 x Z3", "(U1 x Z2) x U1", "U1 x (Z2 x U1)"};
    sample spec = {.sites = 3, .max_dim = 2, .raw_bits = true};
    EACH_SCALAR(scalar) {
        spec.scalar = (*scalar)->id;
        for (int64_t i = 0; i < COUNT_OF(symmetries); i++) {
            spec.symmetry = symmetries[i];
            for (spec.order = TNIO_ROW_MAJOR; spec.order <= TNIO_COLUMN_MAJOR; spec.order++) {
                /* Networks only list their tensors in another way, so a few of them do. */
                int32_t last = scalar == scalars ? TNIO_NETWORK : TNIO_MPO;
                for (spec.kind = TNIO_TENSOR; spec.kind <= last; spec.kind++) {
                    spec.seed++;
                    check_sample(spec);
                }
            }
        }
    }
}

/* Each component has all ones in its first `ones` bits after the sign. Whatever the width of the
 * type's exponent, that gives -0.0, the infinities, and quiet and signalling NaNs with payloads. */
static void append_edge_patterns(const tnio_scalar_type *type, buffer *out) {
    int unit = type->swap_unit;
    for (int pattern = 0; pattern < 8 * unit * 4; pattern++) {
        int ones = pattern / 4;
        unsigned char *bytes = buffer_extend(out, type->size);
        memset(bytes, 0, (size_t)type->size);
        for (unsigned char *part = bytes; part < bytes + type->size; part += unit) {
            for (int bit = 1 - (pattern & 1); bit <= ones; bit++) {
                part[bit / 8] |= (unsigned char)(0x80 >> bit % 8);
            }
            part[unit - 1] |= (unsigned char)(pattern >> 1 & 1);
            swap_bytes(part, HOST_IS_LITTLE_ENDIAN ? unit : 0, unit);
        }
    }
}

static void special_numbers(void **state) {
    (void)state;
    EACH_SCALAR(scalar) {
        SCOPED_BUFFER(numbers);
        SCOPED(symmetry, trivial);
        SCOPED(leg, leg);
        SCOPED(tensor, tensor);
        SCOPED(document, document);
        append_edge_patterns(*scalar, &numbers);
        int64_t dim = numbers.size / (*scalar)->size;
        trivial = sample_symmetry("trivial");
        OK(tnio_leg_new(trivial, TNIO_OUT, 1, NULL, &dim, &leg, &error));
        OK(tnio_tensor_new(trivial, (*scalar)->id, TNIO_ROW_MAJOR, 1, &leg, NULL, &tensor, &error));
        OK(tnio_tensor_set_data(tensor, numbers.data, numbers.size, &error));
        OK(tnio_document_new(context, &document, &error));
        OK(tnio_document_add_tensor(document, "/", tensor, &error));
        check_round_trip(document);
    }
}

static void every_field(void **state) {
    (void)state;
    SCOPED(document, document);
    document = rich_document();
    check_round_trip(document);
}

static void check_saves(const tnio_document *document, const variant *format,
                        const buffer *expected) {
    SCOPED(output, memory);
    int64_t size = 0;
    OK(tnio_output_to_memory(&memory, &error));
    OK(tnio_save_to(document, memory, saving_as(format), &error));
    const void *data = tnio_output_data(memory, &size);
    write_file("memory", data, size);
    assert_same_files("path", "memory");

    test_pipe pipe;
    SCOPED_BUFFER(piped);
    pipe_into(&pipe, &piped);
    int fds[] = {creat("descriptor", 0600), pipe.fd};
    for (int64_t i = 0; i < COUNT_OF(fds); i++) {
        SCOPED(output, output);
        OK(tnio_output_to_fd(fds[i], "descriptor", &output, &error));
        OK(tnio_save_to(document, output, saving_as(format), &error));
    }
    pipe_finish(&pipe);
    assert_int_equal(close(fds[0]), 0);
    assert_same_files("path", "descriptor");
    assert_int_equal(piped.size, expected->size);
    assert_true(memcmp(piped.data, expected->data, (size_t)piped.size) == 0);
}

typedef enum use { LOAD, READ_ON_DEMAND, VERIFY, SAVE, NUM_USES } use;

/* Takes `input` over. */
static void check_input(tnio_input *input, use how, const tnio_document *document,
                        const variant *format) {
    SCOPED(document, opened);
    OK(tnio_open_from(context, input, NULL, &opened, &error));
    tnio_input_free(input);
    if (how == VERIFY) {
        OK(tnio_document_verify(opened, NULL, &error));
    } else if (how == SAVE) {
        OK(tnio_save(opened, "copy", saving_as(format), &error));
        assert_same_files("path", "copy");
    } else {
        OK(how == LOAD ? tnio_document_load(opened, NULL, &error) : TNIO_OK);
        compare_documents(document, opened);
    }
}

static void check_opens(const tnio_document *document, const variant *format, buffer *bytes) {
    /* A descriptor is read from its position, which need not be aligned. */
    int fd = open("shifted", O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(pwrite(fd, bytes->data, (size_t)bytes->size, 3), bytes->size);
    for (use how = LOAD; how < NUM_USES; how++) {
        tnio_input *input = NULL;
        OK(tnio_input_from_memory(bytes->data, bytes->size, "memory", &input, &error));
        check_input(input, how, document, format);

        assert_int_equal(lseek(fd, 3, SEEK_SET), 3);
        OK(tnio_input_from_fd(fd, "descriptor", &input, &error));
        check_input(input, how, document, format);

        test_pipe pipe;
        pipe_from(&pipe, bytes);
        OK(tnio_input_from_fd(pipe.fd, "pipe", &input, &error));
        check_input(input, how, document, format);
        pipe_finish(&pipe);
    }
    assert_int_equal(close(fd), 0);
}

static void check_every_channel(const tnio_document *document) {
    EACH_FORMAT(format) {
        SCOPED_BUFFER(bytes);
        OK(tnio_save(document, "path", saving_as(format), &error));
        read_file("path", &bytes);
        check_saves(document, format, &bytes);
        check_opens(document, format, &bytes);
    }
}

static void paths_descriptors_memory_and_pipes(void **state) {
    (void)state;
    SCOPED(document, document);
    document = rich_document();
    check_every_channel(document);
}

static void every_field_of_networks(void **state) {
    (void)state;
    SCOPED(document, document);
    document = rich_networks();
    check_round_trip(document);
    check_every_channel(document);
}

/* The numbers of another node are damaged, which only a read of that one can notice. */
static void one_node_alone(void **state) {
    (void)state;
    SCOPED(document, document);
    document = sample_document((sample){.kind = TNIO_NETWORK, .symmetry = "trivial"});
    const tnio_network *network = tnio_document_network_at(document, 0);
    int64_t size = tnio_tensor_size(tnio_network_node(network, 0));
    const void *numbers[2];
    tnio_tensor_view_block(tnio_network_node(network, 1), 0, 0, &numbers[0], &error);
    OK(tnio_tensor_view_block(tnio_network_node(network, 2), 0, 0, &numbers[1], &error));
    EACH_FORMAT(format) {
        SCOPED(document, opened);
        SCOPED_BUFFER(bytes);
        SCOPED_BUFFER(read);
        OK(tnio_save(document, "file", saving_as(format), &error));
        read_file("file", &bytes);
        memcpy(buffer_extend(&read, size), numbers[0], (size_t)size);
        swap_bytes(read.data, HOST_IS_LITTLE_ENDIAN ? 0 : size, sizeof(double));
        char *stored = memmem(bytes.data, (size_t)bytes.size, read.data, (size_t)size);
        if (!stored) {
            assert_string_equal(format->option, "compress");
            continue;
        }
        *stored ^= 1;
        write_file("file", bytes.data, bytes.size);
        OK(tnio_open(context, "file", NULL, &opened, &error));
        const tnio_network *lazy = tnio_document_network_at(opened, 0);
        OK(tnio_tensor_read(tnio_network_node(lazy, 2), TNIO_STORED_ORDER, read.data, size,
                            &error));
        assert_memory_equal(read.data, numbers[1], (size_t)size);
        FAILS(tnio_document_verify(opened, NULL, &error), TNIO_ERR_CHECKSUM, "node \"n1\"");
    }
}

static void empty_document(void **state) {
    (void)state;
    SCOPED(document, document);
    OK(tnio_document_new(context, &document, &error));
    check_round_trip(document);
    check_every_channel(document);
}

static const sample many_blocks = {
    .symmetry = "U1 x U1", .scalar = "c128", .max_dim = 90, .seed = 3, .raw_bits = true};

static void blocks_in_the_callers_memory(void **state) {
    (void)state;
    SCOPED(document, packed);
    SCOPED(document, scattered);
    SCOPED_BUFFER(memory);
    packed = sample_document(many_blocks);
    scattered = sample_document(many_blocks);
    const tnio_tensor *source = tnio_document_tensor_at(packed, 0);
    tnio_tensor *target = tnio_document_tensor_at(scattered, 0);
    int64_t count = tnio_tensor_num_blocks(source);
    assert_true(count > 5);
    /* Backwards, with a byte between blocks, so that none is aligned or next to its successor. */
    char *next = buffer_extend(&memory, tnio_tensor_size(source) + count);
    for (int64_t block = count - 1, size = 0; block >= 0; block--, next += size + 1) {
        OK(tnio_tensor_block(source, block, NULL, NULL, NULL, &size, &error));
        OK(tnio_tensor_read_block(source, block, TNIO_STORED_ORDER, next, size, &error));
        OK(tnio_tensor_set_block(target, block, next, size, &error));
    }
    EACH_FORMAT(format) {
        OK(tnio_save(packed, "packed", saving_as(format), &error));
        OK(tnio_save(scattered, "scattered", saving_as(format), &error));
        assert_same_files("packed", "scattered");
    }
}

static void check_block_alone(const tnio_tensor *original, int64_t block, int32_t order) {
    SCOPED(document, opened);
    SCOPED(tensor, tensor);
    SCOPED_BUFFER(expected);
    SCOPED_BUFFER(got);
    int64_t size = 0;
    OK(tnio_open(context, "file", NULL, &opened, &error));
    tensor = tnio_tensor_retain(tnio_document_tensor_at(opened, 0));
    tnio_document_free(TAKE(opened));
    OK(tnio_tensor_block(original, block, NULL, NULL, NULL, &size, &error));
    OK(tnio_tensor_read_block(original, block, order, buffer_extend(&expected, size), size,
                              &error));
    OK(tnio_tensor_read_block(tensor, block, order, buffer_extend(&got, size), size, &error));
    assert_true(memcmp(expected.data, got.data, (size_t)size) == 0);
}

static void one_block_alone(void **state) {
    (void)state;
    SCOPED(document, document);
    document = sample_document(many_blocks);
    const tnio_tensor *original = tnio_document_tensor_at(document, 0);
    EACH_FORMAT(format) {
        OK(tnio_save(document, "file", saving_as(format), &error));
        for (int64_t block = 0; block < tnio_tensor_num_blocks(original); block++) {
            check_block_alone(original, block, TNIO_STORED_ORDER);
            check_block_alone(original, block, TNIO_COLUMN_MAJOR);
        }
    }
}

#define NATIVE_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        NATIVE_TEST(every_kind_of_object), NATIVE_TEST(special_numbers),
        NATIVE_TEST(every_field),          NATIVE_TEST(paths_descriptors_memory_and_pipes),
        NATIVE_TEST(empty_document),       NATIVE_TEST(blocks_in_the_callers_memory),
        NATIVE_TEST(one_block_alone),      NATIVE_TEST(every_field_of_networks),
        NATIVE_TEST(one_node_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
