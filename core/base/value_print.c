/* Values to JSON text. */
#include <locale.h>

#include "core/base/base.h"
#include "support/json.h"

static void print_finite(buffer *out, double number) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number) {
            break;
        }
    }
    buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

tnio_status tnio_value_print(const tnio_value *self, int32_t flags, char **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    TRY(check_constant("flags", flags, TNIO_YAML - 1, err));
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    TRY_MEMORY(c_locale, err);
    locale_t hosts_locale = uselocale(c_locale);
    buffer text = {0};
    json_style style = {.print_finite = print_finite,
                        .is_indented = flags & TNIO_JSON_PRETTY,
                        .joins_scalars = true,
                        .escaped_below = flags & TNIO_JSON_ASCII ? UINT32_MAX : 0xa0,
                        .doubles_dollar = flags & TNIO_JSON_EXACT};
    json_print(&text, self, &style);
    uselocale(hosts_locale);
    freelocale(c_locale);
    *out = buffer_take(&text);
    return *out ? TNIO_OK : FAIL_MEMORY(err);
}
