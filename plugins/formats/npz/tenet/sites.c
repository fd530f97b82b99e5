/* Reads the sites of an MPS directory while keeping only a few of their files open. */
#include "plugins/formats/npz/tenet/tenet.h"

#include <stdatomic.h>

#include "plugins/formats/npz/zip/zip.h"

enum { MAX_OPEN_FILES = 8 };

typedef struct open_file {
    int64_t site;
    tnio_tensor *tensor; /* a twin of the site that reads the open file, or NULL */
} open_file;

struct tenet_sites {
    atomic_int_fast64_t references;
    tnio_input *directory;
    pthread_mutex_t lock; /* guards `files` */
    open_file files[MAX_OPEN_FILES];
};

typedef struct site_source {
    tenet_sites *sites;
    int64_t index;
    uint32_t fingerprint;
} site_source;

tnio_status tenet_sites_new(tnio_input *directory, tenet_sites **out, tnio_error **err) {
    *out = malloc(sizeof **out);
    TRY_MEMORY(*out, err);
    **out = (tenet_sites){.references = 1,
                          .directory = tnio_input_retain(directory),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    return TNIO_OK;
}

void tenet_sites_free(tenet_sites *self) {
    if (self && atomic_fetch_sub(&self->references, 1) == 1) {
        for (int i = 0; i < MAX_OPEN_FILES; i++) {
            tnio_tensor_free(self->files[i].tensor);
        }
        tnio_input_free(self->directory);
        pthread_mutex_destroy(&self->lock);
        free(self);
    }
}

/* A checksum of the archive, made from the names and CRCs of its members. */
static uint32_t fingerprint_of(const zip_reader *zip) {
    uint32_t sum = 0;
    for (int64_t i = 0; i < zip_count(zip); i++) {
        const zip_member *member = zip_member_at(zip, i);
        sum = zip_crc(sum, &member->crc, sizeof member->crc);
        sum = zip_crc(sum, member->name, member->name_size);
    }
    return sum;
}

static tnio_status open_archive(const tenet_sites *self, int64_t index, zip_reader **out,
                                tnio_error **err) {
    tenet_name name = tenet_site_name(index);
    SCOPED(input, file);
    TRY(tnio_input_member(self->directory, name.text, &file, err));
    TRY_AT(zip_open(file, out, err), err, "%s", name.text);
    return TNIO_OK;
}

static tnio_status open_twin(const site_source *source, const tnio_tensor *site, tnio_tensor **out,
                             tnio_error **err) {
    SCOPED_ZIP(zip);
    SCOPED(tensor, twin);
    TRY(open_archive(source->sites, source->index, &zip, err));
    /* If the directory was saved again since it was opened, sites of two states would be mixed. */
    if (fingerprint_of(zip) != source->fingerprint) {
        return FAIL(err, TNIO_ERR_CHECKSUM, "%s has changed since the directory was opened",
                    tenet_site_name(source->index).text);
    }
    tnio_leg *legs[TENET_SITE_RANK];
    for (int axis = 0; axis < TENET_SITE_RANK; axis++) {
        legs[axis] = tnio_tensor_leg(site, axis);
    }
    TRY(tnio_tensor_new(tnio_tensor_symmetry(site), tnio_tensor_scalar(site),
                        tnio_tensor_order(site), TENET_SITE_RANK, legs, NULL, &twin, err));
    TRY(tenet_attach_blocks(twin, zip, err));
    *out = TAKE(twin);
    return TNIO_OK;
}

static tnio_status get_twin(const site_source *source, const tnio_tensor *site, tnio_tensor **out,
                            tnio_error **err) {
    SCOPED_LOCK(&source->sites->lock);
    open_file *slot = &source->sites->files[source->index % MAX_OPEN_FILES];
    if (!slot->tensor || slot->site != source->index) {
        tnio_tensor_free(TAKE(slot->tensor));
        TRY(open_twin(source, site, &slot->tensor, err));
        slot->site = source->index;
    }
    *out = tnio_tensor_retain(slot->tensor);
    return TNIO_OK;
}

static tnio_status read_block(void *state, const tnio_tensor *site, int64_t block, int64_t size,
                              void *data, tnio_error **err) {
    SCOPED(tensor, twin);
    TRY(get_twin(state, site, &twin, err));
    return tnio_tensor_read_block(twin, block, TNIO_STORED_ORDER, data, size, err);
}

static void release(void *state) {
    site_source *source = state;
    tenet_sites_free(source->sites);
    free(source);
}

tnio_status tenet_sites_read(tenet_sites *self, tenet_reading *reading, int64_t index,
                             tnio_tensor **out, tnio_error **err) {
    static const tnio_reader reader = {
        .struct_size = sizeof reader, .read_block = read_block, .release = release};
    SCOPED_ZIP(zip);
    SCOPED(tensor, site);
    TRY(open_archive(self, index, &zip, err));
    TRY_AT(tenet_read_tensor(reading, zip, &site, err), err, "%s", tenet_site_name(index).text);
    if (tnio_tensor_rank(site) != TENET_SITE_RANK) {
        return FAIL(err, TNIO_ERR_CORRUPT, "%s has %" PRId64 " legs, but a site has %d",
                    tenet_site_name(index).text, tnio_tensor_rank(site), TENET_SITE_RANK);
    }
    site_source *source = malloc(sizeof *source);
    TRY_MEMORY(source, err);
    atomic_fetch_add(&self->references, 1);
    *source = (site_source){self, index, fingerprint_of(zip)};
    TRY(tnio_tensor_set_reader(site, &reader, source, err));
    *out = TAKE(site);
    return TNIO_OK;
}
