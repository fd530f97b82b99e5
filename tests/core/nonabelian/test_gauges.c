/* Gauge fingerprints are declared, carried and checked, in every native format. */
#include "tests/support/installed.h"
#include "tests/support/samples.h"

#define OLDEST "3j=condon-shortley;cg=condon-shortley;f=tks-su2irrep;r=tks-su2irrep;fs=tks-su2irrep"

/* A NULL gauge is left undeclared. */
static tnio_status save_in_gauge(const char *gauge, const char *format_setting) {
    SCOPED(symmetry, symmetry);
    SCOPED(tensor, tensor);
    SCOPED(document, document);
    void *data = NULL;
    const tnio_options *options = OPTIONS(format_setting, "sync=false");
    tnio_symmetry_parse(context, "U1 x SU2", &symmetry, &error);
    tnio_symmetry_set_property(tnio_symmetry_kind(symmetry, 1), TNIO_PROPERTY_GAUGE, gauge, &error);
    tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 0, NULL, NULL, &tensor, &error);
    tnio_tensor_allocate(tensor, &data, &error);
    tnio_document_new(context, &document, &error);
    tnio_document_add_tensor(document, "/", tensor, &error);
    return tnio_save(document, "file", options, &error);
}

static tnio_status load_expecting(const tnio_options *options, const char *gauge) {
    SCOPED(document, document);
    tnio_status status = tnio_load(context, "file", options, &document, &error);
    if (status == TNIO_OK) {
        const tnio_symmetry *symmetry = tnio_tensor_symmetry(tnio_document_tensor_at(document, 0));
        assert_string_equal(
            tnio_symmetry_property(tnio_symmetry_kind(symmetry, 1), TNIO_PROPERTY_GAUGE), gauge);
    }
    return status;
}

static void check_format(const char *format_setting) {
    FAILS(save_in_gauge(NULL, format_setting), TNIO_ERR_GAUGE, "no gauge is declared");

    OK(save_in_gauge(OLDEST, format_setting));
    OK(load_expecting(NULL, OLDEST));
    FAILS(load_expecting(OPTIONS("gauge.SU2=mine"), ""), TNIO_ERR_GAUGE,
          "\"" OLDEST "\", but the reader declares \"mine\"");

    OK(save_in_gauge("mine", format_setting));
    FAILS(load_expecting(NULL, ""), TNIO_ERR_GAUGE, "\"mine\", but the plugin knows \"su2=racah;");
    FAILS(load_expecting(OPTIONS("gauge.SU3=mine"), ""), TNIO_ERR_GAUGE, "\"mine\"");
    OK(load_expecting(OPTIONS("gauge.su2=mine"), "mine"));
    OK(load_expecting(OPTIONS("gauge.tnio.su2=mine"), "mine"));
    OK(load_expecting(OPTIONS("any_gauge=true"), "mine"));
    OK(load_expecting(OPTIONS("any_gauge=true", "gauge.SU3=other"), "mine"));
    FAILS(load_expecting(OPTIONS("any_gauge=true", "gauge.SU2=other"), ""), TNIO_ERR_GAUGE,
          "\"mine\", but the reader declares \"other\"");

    OK(save_in_gauge("", format_setting));
    FAILS(load_expecting(NULL, ""), TNIO_ERR_GAUGE, "none was recorded");
    OK(load_expecting(OPTIONS("gauge.SU2="), ""));

    const char *symmetries[] = {"fZ2", "SU2", "SU3", "(fZ2 x U1) x SU2"};
    for (int64_t i = 0; i < 2 * COUNT_OF(symmetries); i++) {
        SCOPED(document, saved);
        SCOPED(document, loaded);
        saved = sample_document(
            (sample){.symmetry = symmetries[i / 2], .kind = i % 2 ? TNIO_MPS : TNIO_MPO});
        OK(tnio_save(saved, "file", OPTIONS(format_setting, "sync=false"), &error));
        OK(tnio_load(context, "file", NULL, &loaded, &error));
        assert_same_documents(saved, loaded);
    }
}

static void every_native_format_carries_and_checks_gauges(void **state) {
    (void)state;
    SCOPED_ARRAY(const void *, formats);
    formats = installed_vtables(TNIO_FORMAT_INTERFACE, is_native);
    for (const void **format = formats; *format; format++) {
        SCOPED_BUFFER(setting);
        buffer_printf(&setting, "format=%s", ((const tnio_format *)*format)->id);
        check_format(setting.data);
    }
}

static void the_configuration_declares_a_gauge_and_an_option_overrides_it(void **state) {
    (void)state;
    const char config[] = "gauges:\n  SU2: mine\n";
    OK(save_in_gauge("mine", "format=cbor"));
    write_file("tnio.yaml", config, sizeof config - 1);
    tnio_context_free(TAKE(context));
    OK(tnio_context_new("tnio.yaml", &context, &error));
    OK(load_expecting(NULL, "mine"));
    FAILS(load_expecting(OPTIONS("gauge.SU2=other"), ""), TNIO_ERR_GAUGE, "declares \"other\"");
    FAILS(load_expecting(OPTIONS("gauge.U1=x"), ""), TNIO_ERR_OPTION, "U1 has no gauge");
    OK(save_in_gauge(OLDEST, "format=cbor"));
    FAILS(load_expecting(NULL, ""), TNIO_ERR_GAUGE, "declares \"mine\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_native_format_carries_and_checks_gauges),
        TEST(the_configuration_declares_a_gauge_and_an_option_overrides_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
