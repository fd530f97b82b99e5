/* Fermion parity. It fuses like Z2, but exchanging two odd sectors gives a sign, so its numbers
 * depend on a convention. */
#include <tnio/plugin.h>
#include <tnio/tnio.h>

static const char *validate(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label == 0 || *label == 1 ? NULL : "a fermion parity is 0 or 1";
}

static void dual(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = *label;
}

static const char *add(const int64_t *params, const int64_t *a, const int64_t *b, int64_t *out) {
    (void)params;
    *out = *a ^ *b;
    return NULL;
}

static int32_t parity(const int64_t *params, const int64_t *label) {
    (void)params;
    return *label == 1;
}

/* The conventions for its signs: tenet's, as it spells it, and that of networks. */
static const char *const gauges[] = {"f=1;r=fermionic;fs=+1;twist=(-1)^p;perm=koszul",
                                     TNIO_GRADED_GAUGE, NULL};

static const tnio_sector_kind kind = {
    .struct_size = sizeof kind,
    .interface = TNIO_SECTOR_INTERFACE,
    .id = "tnio.fz2",
    .alias = "fZ2",
    .summary = "fermion parity, with exchange signs",
    .gauges = gauges,
    .dual = dual,
    .add = add,
    .validate = validate,
    .parity = parity,
};

static const tnio_charge *charge(const int64_t *params, int64_t index) {
    (void)params;
    static const tnio_charge z2 = {.struct_size = sizeof z2, .counts_fermions = 1, .kind = "Z2"};
    return index == 0 ? &z2 : NULL;
}

static const char *weights(const int64_t *params, const int64_t *label, int64_t *out) {
    (void)params;
    *out = *label;
    return NULL;
}

static const tnio_coupling coupling = {
    .struct_size = sizeof coupling,
    .interface = TNIO_COUPLING_INTERFACE,
    .id = "tnio.fz2.coupling",
    .alias = "tnio.fz2",
    .summary = "Jordan-Wigner amplitudes; the subgroup is Z2",
    .gauges = gauges,
    .charge = charge,
    .weights = weights,
};

TNIO_PLUGIN(fz2, TNIO_PLUGIN_VERSION, &kind, &coupling)
