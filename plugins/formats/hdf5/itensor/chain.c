/* An MPS or MPO: its sites share one symmetry, so all their indices are read first. */
#include "plugins/formats/hdf5/itensor/itensor.h"

typedef struct chain_site {
    char name[32];
    itensor_indices indices;
} chain_site;

typedef struct reading {
    itensor_charges charges;
    int64_t length;
    chain_site *sites;
    tnio_tensor **tensors;
} reading;

static void reading_clear(reading *self) {
    for (int64_t i = 0; self->sites && i < self->length; i++) {
        itensor_indices_clear(&self->sites[i].indices);
    }
    for (int64_t i = 0; self->tensors && i < self->length; i++) {
        tnio_tensor_free(self->tensors[i]);
    }
    free((void *)self->tensors);
    free(self->sites);
    itensor_charges_clear(&self->charges);
}

static tnio_status read_site_indices(itensor_source *source, hid_t group, itensor_charges *charges,
                                     chain_site *site, tnio_error **err) {
    SCOPED_ID(tensor);
    TRY(itensor_open_group(source, group, site->name, &tensor, err));
    TRY_AT(itensor_read_indices(source, tensor, charges, &site->indices, err), err, "%s",
           site->name);
    return TNIO_OK;
}

tnio_status itensor_read_chain(itensor_source *source, hid_t group, const char *path,
                               const char *type, tnio_chain **out, tnio_error **err) {
    __attribute__((cleanup(reading_clear))) reading self = {0};
    SCOPED(chain, chain);
    int64_t llim = 0;
    int64_t rlim = 0;
    TRY(itensor_read_length(source, group, &self.length, err));
    TRY_ALLOCATE(self.sites, self.length, err);
    for (int64_t i = 0; i < self.length; i++) {
        chain_site *site = &self.sites[i];
        (void)snprintf(site->name, sizeof site->name, "%.3s[%" PRId64 "]", type, i + 1);
        TRY(read_site_indices(source, group, &self.charges, site, err));
    }
    TRY(itensor_build_symmetry(h5_file_context(source->file), &self.charges, err));
    TRY_ALLOCATE(self.tensors, self.length, err);
    for (int64_t i = 0; i < self.length; i++) {
        const chain_site *site = &self.sites[i];
        TRY_AT(itensor_build_member(source, group, path, site->name, &site->indices, &self.charges,
                                    &self.tensors[i], err),
               err, "%s", site->name);
    }
    TRY(tnio_chain_new(self.charges.symmetry, strcmp(type, "MPS") == 0 ? TNIO_MPS : TNIO_MPO,
                       TNIO_FINITE, &chain, err));
    TRY(itensor_add_sites(chain, self.length, self.tensors, err));
    TRY(itensor_read_integer(source, group, "llim", &llim, err));
    TRY(itensor_read_integer(source, group, "rlim", &rlim, err));
    TRY(itensor_set_limits(chain, llim, rlim, err));
    *out = TAKE(chain);
    return TNIO_OK;
}
