/* Registered plugins whose tables are older, newer or incomplete. */
#include <stdio.h>

#include "support/fail.h"
#include "tests/support/samples.h"

static void dual(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = *label;
}

static const char *add(const int64_t *params, const int64_t *a, const int64_t *b, int64_t *out) {
    (void)params;
    *out = *a ^ *b;
    return NULL;
}

static const char *fuse(const int64_t *params, const int64_t *a, const int64_t *b,
                        tnio_outcome_fn emit, void *sink) {
    (void)params;
    emit(sink, &(int64_t){*a ^ *b}, 1);
    return NULL;
}

static int64_t print(const int64_t *params, const int64_t *label, char *text, int64_t capacity) {
    (void)params;
    return snprintf(text, (size_t)capacity, "#%d", (int)*label);
}

static const tnio_sector_kind bits = {
    .struct_size = sizeof bits,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "acme.bits",
    .summary = "bits that add without carry",
    .dual = dual,
    .add = add,
    .print = print,
};

static tnio_status add_to(tnio_context *ctx, const void *first, const void *second) {
    static const void *vtables[3];
    static const tnio_plugin plugin = {sizeof plugin, 0, "acme", "1", vtables, tnio_core_identity};
    vtables[0] = first;
    vtables[1] = second;
    return tnio_context_add_plugin(ctx, &plugin, &error);
}

static void assert_usable(const char *name, const char *printed_one) {
    SCOPED(document, saved);
    SCOPED(document, loaded);
    SCOPED_ARRAY(char, text);
    saved = sample_document((sample){.symmetry = name});
    OK(tnio_save(saved, "a.tnio", NULL, &error));
    OK(tnio_load(context, "a.tnio", NULL, &loaded, &error));
    assert_same_documents(saved, loaded);
    OK(tnio_sector_print(tnio_tensor_symmetry(tnio_document_tensor_at(loaded, 0)), &(int64_t){1},
                         &text, &error));
    assert_string_equal(text, printed_one);
}

static void what_lies_beyond_an_older_table_is_not_used(void **state) {
    (void)state;
    static tnio_sector_kind older;
    older = bits;
    older.struct_size = offsetof(tnio_sector_kind, fuse);
    older.fuse = fuse;
    OK(add_to(context, &older, NULL));
    assert_usable("acme.bits", "1");
}

static void the_new_members_of_a_newer_table_are_ignored(void **state) {
    (void)state;
    static struct {
        tnio_sector_kind known;
        unsigned char unknown[4096];
    } newer;
    newer.known = bits;
    newer.known.struct_size = sizeof newer;
    memset(newer.unknown, 0xff, sizeof newer.unknown);
    OK(add_to(context, &newer, NULL));
    assert_usable("acme.bits", "#1");
}

static void an_interface_that_the_core_does_not_know_can_be_found(void **state) {
    (void)state;
    typedef struct greeter {
        TNIO_VTABLE_HEAD;
        const char *greeting;
    } greeter;
    static const greeter english = {
        .struct_size = sizeof english, .interface = "acme.greeter/1", .id = "en", .greeting = "hi"};
    const void *found = NULL;
    OK(add_to(context, &english, &bits));
    OK(tnio_context_find(context, "acme.greeter/1", "en", &found, &error));
    assert_string_equal(((const greeter *)found)->greeting, "hi");
    FAILS(tnio_context_find(context, "acme.greeter/2", "en", &found, &error), TNIO_ERR_PLUGIN,
          "en");
    assert_usable("acme.bits", "#1");
}

static void a_registered_plugin_replaces_a_bundled_one(void **state) {
    (void)state;
    static tnio_sector_kind own;
    own = bits;
    own.id = "tnio.u1";
    OK(add_to(context, &own, NULL));
    assert_usable("tnio.u1", "#1");
}

static void an_isolated_context_has_only_what_it_is_given(void **state) {
    (void)state;
    SCOPED(context, bare);
    const void *found = NULL;
    setenv("TNIO_PLUGIN_PATH", TEST_BUILD "/lib/tnio", 1);
    OK(tnio_context_new_bare(&bare, &error));
    OK(add_to(bare, &bits, NULL));
    OK(tnio_context_find(bare, TNIO_SECTOR_INTERFACE, "acme.bits", &found, &error));
    FAILS(tnio_context_find(bare, TNIO_SECTOR_INTERFACE, "tnio.u1", &found, &error),
          TNIO_ERR_PLUGIN, "tnio.u1");
    OK(tnio_context_add_plugin_dir(bare, TEST_BUILD "/lib/tnio", &error));
    OK(tnio_context_find(bare, TNIO_SECTOR_INTERFACE, "tnio.u1", &found, &error));
}

/* A table's head is checked when it is registered, and the rest when it is first used. */
static tnio_status register_and_find(const void *vtable) {
    const tnio_vtable *head = vtable;
    const void *vtables[] = {vtable, NULL};
    const tnio_plugin plugin = {sizeof plugin, 0, "acme", "1", vtables, tnio_core_identity};
    const void *found = NULL;
    SCOPED(context, bare);
    OK(tnio_context_new_bare(&bare, &error));
    TRY(tnio_context_add_plugin(bare, &plugin, &error));
    return tnio_context_find(bare, head->interface, head->id, &found, &error);
}

/* Tries a copy of `good` that is spoilt by `change`, which calls it `bad`. */
#define REFUSED(good, change, reason)                                                              \
    do {                                                                                           \
        __typeof__(good) bad = (good);                                                             \
        (change);                                                                                  \
        FAILS(register_and_find(&bad), TNIO_ERR_PLUGIN, reason);                                   \
    } while (0)

static void incomplete_sector_kinds_are_refused(void **state) {
    (void)state;
    tnio_sector_kind good = bits;
    REFUSED(good, bad.dual = NULL, "dual");
    REFUSED(good, bad.add = NULL, "add");
    REFUSED(good, bad.fuse = fuse, "fuse");
    REFUSED(good, bad.struct_size = offsetof(tnio_sector_kind, add), "add");
    REFUSED(good, bad.struct_size = 0, "size");
    REFUSED(good, bad.num_params = -1, "param");
    REFUSED(good, bad.interface = NULL, "interface");
    REFUSED(good, bad.id = NULL, "valid id");
    REFUSED(good, bad.id = "a/b", "valid id");
}

static void a_bad_table_does_not_cost_its_neighbour(void **state) {
    (void)state;
    static const tnio_sector_kind bad = {
        .struct_size = sizeof bad, .interface = TNIO_SECTOR_INTERFACE, .id = "acme.bad"};
    SCOPED(symmetry, symmetry);
    OK(add_to(context, &bad, &bits));
    FAILS(tnio_symmetry_parse(context, "acme.bad", &symmetry, &error), TNIO_ERR_PLUGIN, "dual");
    assert_usable("acme.bits", "#1");
}

static void incomplete_scalar_types_and_formats_are_refused(void **state) {
    (void)state;
    const void *found = NULL;
    OK(tnio_context_find(context, TNIO_SCALAR_INTERFACE, "f64", &found, &error));
    tnio_scalar_type scalar = *(const tnio_scalar_type *)found;
    REFUSED(scalar, bad.to_pairs = NULL, "to_pairs");
    REFUSED(scalar, bad.from_pairs = NULL, "from_pairs");
    REFUSED(scalar, bad.size = 0, "size");
    REFUSED(scalar, bad.swap_unit = 0, "swap_unit");
    REFUSED(scalar, bad.swap_unit = 3, "swap_unit");
    OK(tnio_context_find(context, TNIO_FORMAT_INTERFACE, "dense", &found, &error));
    tnio_format format = *(const tnio_format *)found;
    REFUSED(format, bad.save = NULL, "save");
}

static int32_t handed;

static tnio_status note_kind(tnio_job *job, const tnio_document *document, tnio_output *output,
                             tnio_error **err) {
    (void)job;
    handed = tnio_document_kind(document, 0);
    return tnio_output_write(output, "x", 1, err);
}

/* The kind that such a format is handed for a network that is a chain, or 0 after a refusal. */
static int32_t kind_handed_to(const char *id, uint32_t flags, uint32_t holds) {
    static tnio_capabilities can;
    static tnio_format format;
    SCOPED(chain, chain);
    SCOPED(network, network);
    SCOPED(document, document);
    can = (tnio_capabilities){.struct_size = offsetof(tnio_capabilities, order_states),
                              .holds = holds};
    format = (tnio_format){.struct_size = offsetof(tnio_format, attach),
                           .flags = flags,
                           .interface = TNIO_FORMAT_INTERFACE,
                           .id = id,
                           .summary = "notes what it gets",
                           .capabilities = holds ? &can : NULL,
                           .save = note_kind};
    OK(add_to(context, &format, NULL));
    chain = sample_chain((sample){0});
    tnio_chain_to_network(chain, NULL, &network, &error);
    tnio_document_new(context, &document, &error);
    tnio_document_add_network(document, "/", network, &error);
    tnio_options *options = OPTIONS("sync=false");
    OK(tnio_options_set(options, "format", id, &error));
    handed = 0;
    if (tnio_save(document, id, options, &error) != TNIO_OK) {
        FAILS(tnio_error_status(error), TNIO_ERR_UNSUPPORTED, "cannot hold a network");
    }
    return handed;
}

static void a_format_gets_only_the_kinds_that_it_declares(void **state) {
    (void)state;
    assert_int_equal(kind_handed_to("old.native", 0, 0), 0);
    assert_int_equal(kind_handed_to("new.native", TNIO_FORMAT_HOLDS_NETWORKS, 0), TNIO_NETWORK);
    assert_int_equal(kind_handed_to("tensors", 0, TNIO_HOLDS_TENSORS), 0);
    assert_int_equal(kind_handed_to("all.bits", 0, UINT32_MAX), TNIO_MPS);
    assert_int_equal(kind_handed_to("most.bits", 0, ~(uint32_t)TNIO_HOLDS_DUAL_LEGS), TNIO_MPS);
    assert_int_equal(kind_handed_to("networks", 0, TNIO_HOLDS_NETWORKS), TNIO_NETWORK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(what_lies_beyond_an_older_table_is_not_used),
        TEST(the_new_members_of_a_newer_table_are_ignored),
        TEST(an_interface_that_the_core_does_not_know_can_be_found),
        TEST(a_registered_plugin_replaces_a_bundled_one),
        TEST(an_isolated_context_has_only_what_it_is_given),
        TEST(a_format_gets_only_the_kinds_that_it_declares),
        TEST(incomplete_sector_kinds_are_refused),
        TEST(a_bad_table_does_not_cost_its_neighbour),
        TEST(incomplete_scalar_types_and_formats_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
