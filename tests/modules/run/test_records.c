/* Configurations: one checksum however they are typed, and errors that name the field. */
#include <locale.h>
#include <math.h>

#include "tests/support/runs.h"

static const char typed[] =
    "schema_version: tnio-config-v1\n"
    "run_id: \"w3 \\u00e9\\t\"\n"
    "conventions: {basis: z}\n"
    "model:\n"
    "  kind: heisenberg\n"
    "  num_sites: 2\n"
    "  coefficients: {J: 1, Delta: 0.5}\n"
    "  disorder: {seed: 18446744073709551615, realized: {h: [1e16, -2.5]}}\n"
    "solver: {backend: tebd, dtype: f64, tolerances: {cut: 1.0e-10}}\n"
    "application: {sweeps: 1e2, dt: 0.00001}\n";

static const char canonical[] = "{\n"
                                "  \"schema_version\": \"tnio-config-v1\",\n"
                                "  \"run_id\": \"w3 \xc3\xa9\\t\",\n"
                                "  \"conventions\": {\n"
                                "    \"site_order\": \"row_major\",\n"
                                "    \"byte_order\": \"little_endian\",\n"
                                "    \"basis\": \"z\",\n"
                                "    \"other\": {}\n"
                                "  },\n"
                                "  \"model\": {\n"
                                "    \"kind\": \"heisenberg\",\n"
                                "    \"num_sites\": 2,\n"
                                "    \"coefficients\": {\n"
                                "      \"Delta\": 0.5,\n"
                                "      \"J\": 1.0\n"
                                "    },\n"
                                "    \"disorder\": {\n"
                                "      \"distribution\": null,\n"
                                "      \"seed\": 18446744073709551615,\n"
                                "      \"realization_index\": null,\n"
                                "      \"realized\": {\n"
                                "        \"h\": [\n"
                                "          1e+16,\n"
                                "          -2.5\n"
                                "        ]\n"
                                "      }\n"
                                "    }\n"
                                "  },\n"
                                "  \"solver\": {\n"
                                "    \"backend\": \"tebd\",\n"
                                "    \"dtype\": \"f64\",\n"
                                "    \"tolerances\": {\n"
                                "      \"cut\": 1e-10\n"
                                "    },\n"
                                "    \"rng\": null\n"
                                "  },\n"
                                "  \"application\": {\n"
                                "    \"dt\": 0.00001,\n"
                                "    \"sweeps\": 100\n"
                                "  }\n"
                                "}";

/* What the Python package blake3 gives for that text. */
#define CHECKSUM "6482df2fc42e432ec47a9739a3830c8272a2018af6d976c34c4400891334e86d"

static void assert_checksum(const char *path) {
    SCOPED(value, config);
    SCOPED_ARRAY(char, checksum);
    OK(tnio_record_load(context, path, &config, &error));
    OK(tnio_record_checksum(config, &checksum, &error));
    assert_string_equal(checksum, CHECKSUM);
    OK(tnio_record_save(config, "saved.json", &error));
    write_text("expected.json", canonical);
    assert_same_files("saved.json", "expected.json");
}

static void write_as_windows_does(const char *path, const char *text, const char *line_end) {
    SCOPED_BUFFER(bytes);
    buffer_append_text(&bytes, "\xef\xbb\xbf");
    for (; *text; text++) {
        *text == '\n' ? buffer_append_text(&bytes, line_end) : buffer_append(&bytes, text, 1);
    }
    write_file(path, bytes.data, bytes.size);
}

static void every_spelling_has_one_checksum(void **unused) {
    (void)unused;
    write_text("a.yaml", typed);
    write_text("b.json", canonical);
    write_text("c", canonical);
    write_as_windows_does("d.YML", typed, "  # a comment, 1,5\r\n\r\n");
    write_as_windows_does("e.JSON", canonical, "\r\n");
    const char *paths[] = {"a.yaml", "b.json", "c", "d.YML", "e.JSON"};
    assert_int_equal(setenv("LOCPATH", TEST_LOCALES, 1), 0);
    for (int64_t i = 0; i < 2 * COUNT_OF(paths); i++) {
        assert_non_null(setlocale(LC_NUMERIC, i % 2 ? "C" : "comma"));
        assert_string_equal(localeconv()->decimal_point, i % 2 ? "." : ",");
        assert_checksum(paths[i / 2]);
    }
}

static void mistakes_are_named(void **unused) {
    (void)unused;
    const char *cases[][3] = {
        {"num_sites", "num_site", "model: unknown field \"num_site\"; did you mean \"num_sites\"?"},
        {"J: 1,", "J: 1, J: 2,", "line 7"},
        {"J: 1,", "J: '1,5',", "model.coefficients.J: it must be a finite number, not \"1,5\""},
        {"-2.5", ".nan", "model.disorder.realized.h[1]: it must be a finite number"},
        {", realized: {h: [1e16, -2.5]}", "", "a seed is no substitute"},
        {"num_sites: 2", "num_sites: 0", "model.num_sites: it must be an integer from 1"},
        {"1.0e-10", "-1.0e-10", "solver.tolerances.cut: it must not be negative"},
        {"dtype: f64, ", "", "solver: the field \"dtype\" is missing"},
        {"basis: z", "basis: z, site_order: Snake", "did you mean \"snake\"?"},
        {"basis: z", "basis: z, site_order: custom", "go together"},
        {"basis: z", "basis: z, site_order: custom, sites: [1, 1]", "each of 0 to 1 once"},
        {"basis: z", "basis: z, site_order: custom, sites: [0, 2]", "each of 0 to 1 once"},
        {"config-v1", "konfig-v1", "did you mean \"tnio-config-v1\"?"}};
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(value, config);
        write_text("a.yaml", typed);
        edit_text("a.yaml", cases[i][0], cases[i][1]);
        assert_int_not_equal(tnio_record_load(context, "a.yaml", &config, &error), TNIO_OK);
        assert_contains(tnio_error_message(error), "a.yaml: ");
        FAILS(tnio_error_status(error), TNIO_ERR_CONFIG, cases[i][2]);
    }
    SCOPED(value, config);
    write_text("a.yaml", "schema_version: tnio-config-v3\nanything: new");
    FAILS(tnio_record_load(context, "a.yaml", &config, &error), TNIO_ERR_VERSION, "tnio-config-v3");
    write_text("a.yaml", "");
    FAILS(tnio_record_load(context, "a.yaml", &config, &error), TNIO_ERR_CONFIG, "it is empty");
}

static void any_float_survives_the_canonical_text(void **unused) {
    (void)unused;
    SCOPED(value, config);
    SCOPED(value, loaded);
    config = sample_config(1);
    tnio_value *model = tnio_value_get(config, "model");
    tnio_value *list = tnio_value_get(tnio_value_get(model, "coefficients"), "J");
    OK(tnio_value_set_list(list, &error));
    uint64_t seed = 1;
    for (int i = 0; i < 6000; i++) {
        uint64_t bits = i < 2047 ? (uint64_t)i << 52 : next_random(&seed) >> (i % 8 ? 0 : i % 61);
        double number = 0;
        memcpy(&number, &bits, sizeof number);
        OK(tnio_value_set_float(tnio_value_push(list, &error), isfinite(number) ? number : -0.0,
                                &error));
    }
    OK(tnio_record_save(config, "a.json", &error));
    OK(tnio_record_load(context, "a.json", &loaded, &error));
    assert_true(tnio_value_equal(tnio_value_get(tnio_value_get(loaded, "model"), "coefficients"),
                                 tnio_value_get(model, "coefficients")));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(every_spelling_has_one_checksum),
                                       TEST(mistakes_are_named),
                                       TEST(any_float_survives_the_canonical_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
