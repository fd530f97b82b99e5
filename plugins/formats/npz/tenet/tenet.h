/* tenet's tensor files and MPS directories (docs/formats/tenet.md): what the parts of the format
 * share. Arguments are borrowed for the call. */
#pragma once

#include "plugins/formats/npz/zip/reader.h"

#define TENET_HEADER_MEMBER "header.npy"
#define TENET_BLOCK_PREFIX "b"
#define TENET_CHAIN_FILE "mps.json"
#define TENET_PRODUCT "Product"

enum { TENET_VERSION = 1, TENET_SITE_RANK = 3 };

/* ---- Vocabulary ------------------------------------------------------------------------------ */

/* tenet calls a symmetry a provider. This describes one that is not a product. */
typedef struct tenet_provider {
    const char *kind; /* also its default name, and its key among the gauges */
    const char *id;   /* NULL for the trivial symmetry */
    int64_t modulus;  /* the fixed parameter of our kind, or 0 */
    bool has_n;       /* our parameter is its "n", and its label is one list */
    bool has_gauge;
} tenet_provider;

/* Ends with a NULL `kind`. */
extern const tenet_provider tenet_providers[];
/* NULL for a product, and for what tenet lacks. */
const tenet_provider *tenet_provider_of(const tnio_symmetry *symmetry);
/* The gauges that the provider's sector plugin knows, ending with NULL. */
tnio_status tenet_known_gauges(tnio_context *ctx, const tenet_provider *provider,
                               const char *const **out, tnio_error **err);
/* Of those that a kind knows, all but that of networks are spellings of tenet's. */
bool tenet_is_gauge(const char *const *known, const char *gauge);

typedef struct tenet_name {
    char text[32];
} tenet_name;

tenet_name tenet_block_name(int64_t member);
tenet_name tenet_site_name(int64_t site);
/* The number below `count` that `make` turns into `name`, or -1. */
int64_t tenet_number_of(const char *name, tenet_name (*make)(int64_t), int64_t count);

/* For each of the members b0, b1, ... the number of its block in `tensor`. The caller frees it. */
tnio_status tenet_block_order(const tnio_tensor *tensor, int64_t **out, tnio_error **err);

/* ---- Headers --------------------------------------------------------------------------------- */

/* One open, which starts zeroed but for `job`. All its tensors share the first one's symmetry. */
typedef struct tenet_reading {
    tnio_job *job;
    tnio_symmetry *symmetry;
    tnio_value *gauges; /* the first tensor's */
    tnio_value *noted;  /* the notes given so far, as keys */
} tenet_reading;

void tenet_reading_clear(tenet_reading *self);
/* Notes each key of `map` that is not in `known`, once per open. */
tnio_status tenet_note_other_keys(tenet_reading *self, const tnio_value *map, const char *place,
                                  const char *const *known, tnio_error **err);
tnio_status tenet_check_version(const tnio_value *root, tnio_error **err);
/* Gives a header's legs, with their sectors sorted, and the number of blocks that it claims. */
tnio_status tenet_read_header(tenet_reading *self, const tnio_value *header, leg_list *legs,
                              int64_t *num_blocks, tnio_error **err);

/* The "gauges" of a header, in the null value `out`. Refuses those that tenet would. */
tnio_status tenet_describe_gauges(tnio_job *job, const tnio_symmetry *symmetry, tnio_value *out,
                                  tnio_error **err);
/* The text of a tensor's header, to be released by tnio_free. */
tnio_status tenet_print_header(const tnio_tensor *tensor, const tnio_value *gauges, char **out,
                               tnio_error **err);

/* ---- Files ----------------------------------------------------------------------------------- */

/* A TNIO_PROBE_ confidence. */
int32_t tenet_probe_file(tnio_context *ctx, tnio_input *input);
/* The tensor keeps a reference to `zip`, from which it reads its numbers. */
tnio_status tenet_read_tensor(tenet_reading *self, zip_reader *zip, tnio_tensor **out,
                              tnio_error **err);
tnio_status tenet_attach_blocks(tnio_tensor *tensor, zip_reader *zip, tnio_error **err);

/* The site files of a directory. Each site that is read keeps a reference, and opens its file again
 * when numbers are wanted, on any thread. tenet_sites_free accepts NULL. */
typedef struct tenet_sites tenet_sites;
tnio_status tenet_sites_new(tnio_input *directory, tenet_sites **out, tnio_error **err);
void tenet_sites_free(tenet_sites *self);
tnio_status tenet_sites_read(tenet_sites *self, tenet_reading *reading, int64_t index,
                             tnio_tensor **out, tnio_error **err);

/* Gives a map with a key for each file, and counts the sites from 0 up to the first missing one.
 * The caller frees the map, after a failure too. */
tnio_status tenet_list_files(tnio_input *directory, tnio_value **names, int64_t *num_sites,
                             tnio_error **err);
/* Whether a directory of that many sites has a file of this name. */
bool tenet_is_chain_file(const char *name, int64_t num_sites);
tnio_status tenet_open_chain(tenet_reading *self, tnio_input *directory, tnio_chain **out,
                             tnio_error **err);
tnio_status tenet_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                       tnio_error **err);
