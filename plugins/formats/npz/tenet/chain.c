/* Reads an MPS directory: mps.json and one tensor file per site. */
#include "plugins/formats/npz/tenet/tenet.h"

#include "support/manifest.h"

static tnio_status parse_file(tnio_context *ctx, tnio_input *file, tnio_value **out,
                              tnio_error **err) {
    int64_t size = tnio_input_size(file);
    TRY(check_manifest_size(ctx, (uint64_t)size, INT64_MAX, err));
    SCOPED_BUFFER(text);
    TRY_MEMORY(buffer_extend(&text, size), err);
    TRY(tnio_input_read(file, 0, text.data, size, err));
    return tnio_value_parse(ctx, text.data, size, TNIO_JSON, out, err);
}

/* `*center` is -1 where none is claimed. */
static tnio_status read_summary(tenet_reading *self, tnio_input *file, int64_t *num_sites,
                                int64_t *center, tnio_error **err) {
    SCOPED(value, root);
    TRY(parse_file(tnio_job_context(self->job), file, &root, err));
    TRY(tenet_check_version(root, err));
    *num_sites = as_count(required_field(root, "n_sites", TNIO_INT, err), "n_sites", err);
    const tnio_value *claim = required_value(root, "center", err);
    *center = -1;
    if (tnio_value_type(claim) != TNIO_NULL) {
        *center = tnio_value_int(as_type(claim, "center", TNIO_INT, err));
        if (*center < 0 || *center >= *num_sites) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "the center %" PRId64 " is not one of the %" PRId64 " sites", *center,
                        *num_sites);
        }
    }
    return tenet_note_other_keys(self, root, TENET_CHAIN_FILE, NAMES("format", "n_sites", "center"),
                                 err);
}

tnio_status tenet_list_files(tnio_input *directory, tnio_value **names, int64_t *num_sites,
                             tnio_error **err) {
    SCOPED(value, entries);
    TRY(tnio_value_new(names, err));
    TRY(tnio_input_list(directory, &entries, err));
    for (int64_t i = 0; i < tnio_value_count(entries); i++) {
        TRY(put_bool(*names, tnio_value_text(tnio_value_at(entries, i)), true, err));
    }
    *num_sites = 0;
    while (tnio_value_get(*names, tenet_site_name(*num_sites).text)) {
        ++*num_sites;
    }
    return TNIO_OK;
}

bool tenet_is_chain_file(const char *name, int64_t num_sites) {
    return strcmp(name, TENET_CHAIN_FILE) == 0 ||
           tenet_number_of(name, tenet_site_name, num_sites) >= 0;
}

static tnio_status check_files(tnio_input *directory, int64_t num_sites, tnio_error **err) {
    SCOPED(value, names);
    int64_t found = 0;
    TRY(tenet_list_files(directory, &names, &found, err));
    for (int64_t i = 0; i < tnio_value_count(names); i++) {
        if (!tenet_is_chain_file(tnio_value_key(names, i), num_sites)) {
            return FAIL(err, TNIO_ERR_CORRUPT,
                        "unexpected file \"%s\": tenet allows only " TENET_CHAIN_FILE
                        " and its %" PRId64 " sites",
                        tnio_value_key(names, i), num_sites);
        }
    }
    if (found < num_sites) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "the file %s is missing: " TENET_CHAIN_FILE " has %" PRId64 " sites",
                    tenet_site_name(found).text, num_sites);
    }
    return TNIO_OK;
}

static tnio_status add_site(tenet_reading *self, tenet_sites *sites, int64_t index,
                            tnio_chain **chain, tnio_error **err) {
    SCOPED(tensor, site);
    TRY(tenet_sites_read(sites, self, index, &site, err));
    if (index == 0) {
        TRY(tnio_chain_new(self->symmetry, TNIO_MPS, TNIO_FINITE, chain, err));
    } else if (!leg_same_sectors(tnio_chain_leg(*chain, index - 1, TNIO_RIGHT),
                                 tnio_tensor_leg(site, 0))) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "the bond between sites %" PRId64 " and %" PRId64
                    " has other sectors or degeneracies at its two ends",
                    index - 1, index);
    }
    return tnio_chain_add_site(*chain, site, NULL, err);
}

tnio_status tenet_open_chain(tenet_reading *self, tnio_input *directory, tnio_chain **out,
                             tnio_error **err) {
    SCOPED(input, summary);
    SCOPED(chain, chain);
    int64_t num_sites = 0;
    int64_t center = 0;
    TRY(tnio_input_member(directory, TENET_CHAIN_FILE, &summary, err));
    TRY_AT(read_summary(self, summary, &num_sites, &center, err), err, TENET_CHAIN_FILE);
    TRY(check_files(directory, num_sites, err));
    if (num_sites == 0) {
        TRY(tnio_symmetry_new(tnio_job_context(self->job), NULL, 0, NULL, &self->symmetry, err));
        return tnio_chain_new(self->symmetry, TNIO_MPS, TNIO_FINITE, out, err);
    }
    tenet_sites *sites = NULL;
    tnio_status status = tenet_sites_new(directory, &sites, err);
    for (int64_t i = 0; i < num_sites && status == TNIO_OK; i++) {
        status = add_site(self, sites, i, &chain, err);
    }
    tenet_sites_free(sites);
    TRY(status);
    if (center >= 0) {
        TRY(tnio_chain_set_form(chain, TNIO_FORM_MIXED, center, 0, err));
    }
    *out = TAKE(chain);
    return TNIO_OK;
}
