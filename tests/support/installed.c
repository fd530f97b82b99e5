#include "tests/support/installed.h"

#include "support/members.h"

bool is_native(const void *format) {
    return ((const tnio_format *)format)->save && !((const tnio_format *)format)->capabilities;
}

void *installed_vtables(const char *interface, bool (*wanted)(const void *vtable)) {
    SCOPED(value, report);
    SCOPED_BUFFER(found);
    OK(tnio_context_list_plugins(context, &report, &error));
    const tnio_value *plugins = tnio_value_get(report, "plugins");
    for (int64_t i = 0; i < tnio_value_count(plugins); i++) {
        const tnio_value *entries = tnio_value_get(tnio_value_at(plugins, i), "provides");
        assert_null(tnio_value_get(tnio_value_at(plugins, i), "error"));
        for (int64_t j = 0; j < tnio_value_count(entries); j++) {
            const tnio_value *entry = tnio_value_at(entries, j);
            const void *vtable = NULL;
            if (strcmp(text_member(entry, "interface"), interface) == 0) {
                OK(tnio_context_find(context, interface, text_member(entry, "id"), &vtable,
                                     &error));
                buffer_append(&found, &vtable, !wanted || wanted(vtable) ? sizeof vtable : 0);
            }
        }
    }
    assert_true(found.size > 0);
    assert_true(buffer_append(&found, &(void *){NULL}, sizeof(void *)));
    return buffer_take(&found);
}

bool can_save(const void *format) {
    return ((const tnio_format *)format)->save != NULL;
}
