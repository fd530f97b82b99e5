/* What a program sees of an ariadnetor file: the model, mappings, and damage of any kind. */
#include "tests/formats/ariadnetor/chains.h"

#include "support/bytes.h"

static tnio_status open_memory(const void *data, int64_t size, tnio_document **out) {
    SCOPED(input, input);
    OK(tnio_input_from_memory(data, size, "memory", &input, &error));
    return tnio_open_from(context, input, NULL, out, &error);
}

static void nesting_and_form_are_kept(void **state) {
    (void)state;
    SCOPED(document, nested);
    SCOPED(document, partial);
    OK(tnio_open(context, ARIADNETOR_FILE("nested_u1z2_u1_c64"), NULL, &nested, &error));
    assert_string_equal(tnio_document_format(nested), "ariadnetor");
    assert_string_equal(tnio_symmetry_name(tnio_chain_symmetry(chain_of(nested))),
                        "(U1 x Z2) x U1");
    OK(tnio_open(context, ARIADNETOR_FILE("u1z2_f64_bothorders_partial"), NULL, &partial, &error));
    int64_t left_end = 0;
    int64_t right_start = 0;
    assert_int_equal(tnio_chain_form(chain_of(partial), &left_end, &right_start),
                     TNIO_FORM_PARTIAL);
    assert_int_equal(left_end, 1);
    assert_int_equal(right_start, 3);
}

static void dense_sites_keep_their_bits_and_get_directions(void **state) {
    (void)state;
    SCOPED(document, document);
    OK(tnio_open(context, ARIADNETOR_FILE("dense_f64_nonfinite"), NULL, &document, &error));
    const tnio_tensor *site = tnio_chain_site(chain_of(document), 0);
    for (int64_t axis = 0; axis < 3; axis++) {
        assert_int_equal(tnio_leg_direction(tnio_tensor_leg(site, axis)),
                         axis < 2 ? TNIO_OUT : TNIO_IN);
    }
    const uint64_t expected[] = {0x0000000000000000, 0x8000000000000000, 0x7ff0000000000000,
                                 0xfff0000000000000, 0x7ff8000000000001, 0xfff80000deadbeef};
    uint64_t bits[6];
    OK(tnio_tensor_read(site, TNIO_ROW_MAJOR, bits, sizeof bits, &error));
    assert_memory_equal(bits, expected, sizeof bits);
}

static void only_aligned_numbers_are_viewed_in_place(void **state) {
    (void)state;
    SCOPED_BUFFER(file);
    read_file(ARIADNETOR_FILE("u1_f64_heisenberg_l10"), &file);
    int64_t start = 16 + (int64_t)load_le((char *)file.data + 8, 8);
    SCOPED_ARRAY(char, memory);
    memory = allocate_array(file.size + 8, 1);
    assert_non_null(memory);
    for (int64_t shift = 0; shift < 8; shift++) {
        memcpy(memory + shift, file.data, (size_t)file.size);
        SCOPED(document, document);
        OK(open_memory(memory + shift, file.size, &document));
        const tnio_tensor *first = tnio_chain_site(chain_of(document), 0);
        const void *view = NULL;
        tnio_status status = tnio_tensor_view_block(first, 1, 0, &view, &error);
        if (!HOST_IS_LITTLE_ENDIAN) {
            FAILS(status, TNIO_ERR_UNSUPPORTED, "");
        } else if ((start + shift) % 8 == 0) {
            OK(status);
            assert_ptr_equal(view, memory + shift + start + sizeof(double));
        } else {
            FAILS(status, TNIO_ERR_UNSUPPORTED, "not aligned");
        }
    }
}

static void another_symmetry_than_expected_is_refused(void **state) {
    (void)state;
    SCOPED(document, document);
    FAILS(tnio_load(context, ARIADNETOR_FILE("u1_f64_heisenberg_l10"),
                    OPTIONS("expect_symmetry=Z2"), &document, &error),
          TNIO_ERR_MISMATCH, "U1");
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    SCOPED_BUFFER(file);
    read_file(ARIADNETOR_FILE("u1_f64_single_site_flux"), &file);
    for (int64_t size = 8; size < file.size; size++) {
        SCOPED(document, document);
        FAILS(open_memory(file.data, size, &document), TNIO_ERR_TRUNCATED, "memory");
    }
}

/* The format has no checksum, so a flipped bit may give another valid file. */
static void a_flipped_bit_is_refused_or_survives_a_rewrite(void **state) {
    (void)state;
    SCOPED_BUFFER(file);
    read_file(ARIADNETOR_FILE("u1_f64_single_site_flux"), &file);
    unsigned char *bytes = file.data;
    int64_t refused = 0;
    for (int64_t bit = 0; bit < 8 * file.size; bit++) {
        bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
        SCOPED(document, document);
        if (open_memory(bytes, file.size, &document) != TNIO_OK) {
            assert_int_not_equal(tnio_error_status(error), TNIO_ERR_MEMORY);
            tnio_error_free(TAKE(error));
            refused++;
        } else {
            SCOPED(output, output);
            SCOPED(document, again);
            OK(tnio_output_to_memory(&output, &error));
            OK(tnio_save_to(document, output, OPTIONS("format=ariadnetor"), &error));
            int64_t size = 0;
            const void *saved = tnio_output_data(output, &size);
            OK(open_memory(saved, size, &again));
            assert_same_documents(document, again);
        }
        bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
    }
    assert_in_range(refused, 7 * file.size, 8 * (file.size - 2 * (int64_t)sizeof(double)));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(nesting_and_form_are_kept),
                                       TEST(dense_sites_keep_their_bits_and_get_directions),
                                       TEST(only_aligned_numbers_are_viewed_in_place),
                                       TEST(another_symmetry_than_expected_is_refused),
                                       TEST(every_truncation_is_refused),
                                       TEST(a_flipped_bit_is_refused_or_survives_a_rewrite)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
