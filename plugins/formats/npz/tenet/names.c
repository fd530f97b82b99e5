/* What tenet calls its symmetries, the members of an archive and the files of a directory. */
#include "plugins/formats/npz/tenet/tenet.h"

const tenet_provider tenet_providers[] = {
    {.kind = "Trivial"},
    {.kind = "U1", .id = "tnio.u1"},
    {.kind = "Z2", .id = "tnio.zn", .modulus = 2},
    {.kind = "fZ2", .id = "tnio.fz2", .has_gauge = true},
    {.kind = "SU2", .id = "tnio.su2", .has_gauge = true},
    {.kind = "SUN", .id = "tnio.sun", .has_n = true, .has_gauge = true},
    {0},
};

const tenet_provider *tenet_provider_of(const tnio_symmetry *symmetry) {
    if (tnio_symmetry_num_factors(symmetry) > 0) {
        return NULL;
    }
    for (const tenet_provider *provider = tenet_providers; provider->kind; provider++) {
        if (same_text(provider->id, tnio_symmetry_id(symmetry))) {
            return provider;
        }
    }
    return NULL;
}

tnio_status tenet_known_gauges(tnio_context *ctx, const tenet_provider *provider,
                               const char *const **out, tnio_error **err) {
    static const char *const none[] = {NULL};
    const void *found = NULL;
    TRY(tnio_context_find(ctx, TNIO_SECTOR_INTERFACE, provider->id, &found, err));
    const tnio_sector_kind *kind = found;
    *out = kind->gauges ? kind->gauges : none;
    return TNIO_OK;
}

bool tenet_is_gauge(const char *const *known, const char *gauge) {
    return is_one_of(gauge, known) && !same_text(gauge, TNIO_GRADED_GAUGE);
}

tenet_name tenet_block_name(int64_t member) {
    tenet_name name;
    (void)snprintf(name.text, sizeof name.text, TENET_BLOCK_PREFIX "%" PRId64 ".npy", member);
    return name;
}

tenet_name tenet_site_name(int64_t site) {
    tenet_name name;
    (void)snprintf(name.text, sizeof name.text, "%03" PRId64 ".npz", site);
    return name;
}

int64_t tenet_number_of(const char *name, tenet_name (*make)(int64_t), int64_t count) {
    int64_t number = strtoll(name + strcspn(name, "0123456789"), NULL, 10);
    return number < count && strcmp(make(number).text, name) == 0 ? number : -1;
}
