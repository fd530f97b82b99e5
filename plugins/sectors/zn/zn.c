/* Z_n: the one parameter is n, a label is a charge from 0 to n - 1, and charges add modulo n. */
#include <tnio/plugin.h>

static const char *configure(const int64_t *n, int64_t *width) {
    *width = 1;
    return *n < 2 ? "Z_n needs n of at least 2" : NULL;
}

static const char *validate(const int64_t *n, const int64_t *label) {
    return *label < 0 || *label >= *n ? "a Z_n charge must be from 0 to n - 1" : NULL;
}

static void dual(const int64_t *n, const int64_t *label, int64_t *out) {
    *out = *label == 0 ? 0 : *n - *label;
}

static const char *add(const int64_t *n, const int64_t *a, const int64_t *b, int64_t *out) {
    /* a + b itself can overflow when n is above 2^62. */
    int64_t room = *n - *b;
    *out = *a >= room ? *a - room : *a + *b;
    return NULL;
}

static const tnio_sector_kind kind = {
    .struct_size = sizeof kind,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "tnio.zn",
    .alias = "Z",
    .summary = "Z_n: a charge modulo n, written Z2, Z3 and so on",
    .num_params = 1,
    .dual = dual,
    .add = add,
    .configure = configure,
    .validate = validate,
};

TNIO_PLUGIN(zn, TNIO_PLUGIN_VERSION, &kind)
