/* Reads what TeNPy's hdf5_io saves (docs/formats/tenpy.md). Every function here needs a session. */
#pragma once

#include "plugins/formats/hdf5/common/results.h"

#define TENPY_SITE_MODULE "tenpy.networks.site"
#define TENPY_CHARGES_MODULE "tenpy.linalg.charges"

/* The state of one open. */
typedef struct tenpy_reader {
    h5_file *file;
    tnio_document *document;
    /* Hard links let a small file describe any amount, so structure and numbers are rationed. */
    int64_t steps_left, bytes_left;
    tnio_value *sites;   /* of the chain that is being read: their attributes, by identity */
    const char *skipped; /* what made no attribute, of a Site or chain */
    int64_t pipe_depth;
    bool loses_pipes, loses_dipoles;
} tenpy_reader;

/* ---- nodes.c: Python values ------------------------------------------------------------------ */

typedef enum tenpy_class {
    TENPY_PLAIN, /* anything that is kept as its members, among which there may be objects */
    TENPY_MODEL, /* or a lattice, or whatever else of TeNPy's is no result */
    TENPY_ARRAY,
    TENPY_MPS,
    TENPY_MPO
} tenpy_class;
tnio_status tenpy_classify(const h5_file *file, hid_t group, tenpy_class *out, tnio_error **err);

/* Counts work against `steps_left`. Reading one integer is about one step. */
enum { TENPY_STEPS_PER_NODE = 32 };
tnio_status tenpy_spend(tenpy_reader *self, int64_t steps, tnio_error **err);

typedef struct tenpy_list {
    hid_t group;
    int64_t length;
} tenpy_list;

static inline void tenpy_list_close(tenpy_list *self) {
    h5_close(&self->group);
}
#define SCOPED_LIST(name)                                                                          \
    __attribute__((cleanup(tenpy_list_close))) tenpy_list name = {H5I_INVALID_HID, 0}

/* Opens a list or tuple. `length` is the one required, or negative for any. */
tnio_status tenpy_open_list(tenpy_reader *self, hid_t parent, const char *name, int64_t length,
                            tenpy_list *out, tnio_error **err);

/* Opens a list's item. `out` stays negative if that is None. */
tnio_status tenpy_open_item(const h5_file *file, hid_t list, int64_t index, hid_t *out,
                            tnio_error **err);
/* An item that is None, or one number or text. */
tnio_status tenpy_item_value(const h5_file *file, hid_t list, int64_t index, tnio_value *out,
                             tnio_error **err);
tnio_status tenpy_integer_attribute(const h5_file *file, hid_t object, const char *name,
                                    int64_t *out, tnio_error **err);

/* TeNPy's label for a site's leg of this role. NULL if a chain of this kind has no such leg. */
const char *tenpy_label(int32_t kind, int32_t role);
/* Appends [row, column, real part] to an operator's entries, and the imaginary part if complex. */
tnio_status tenpy_push_entry(tnio_value *entries, int64_t row, int64_t column, const double *number,
                             bool is_complex, tnio_error **err);

/* In encoding.c. */
extern const h5_encoding tenpy_encoding;

/* ---- charges.c ------------------------------------------------------------------------------- */

typedef struct tenpy_charges {
    tnio_symmetry *symmetry;
    int64_t count;
    int64_t *moduli; /* 1 is U(1) */
    bool is_dipolar;
    h5_identity identity;
} tenpy_charges;
void tenpy_charges_clear(tenpy_charges *self);
#define SCOPED_CHARGES(name) __attribute__((cleanup(tenpy_charges_clear))) tenpy_charges name = {0}

/* Both read the member "chinfo" of `owner`. The second fails unless it has the same moduli. */
tnio_status tenpy_read_charges(tenpy_reader *self, hid_t owner, tenpy_charges *out,
                               tnio_error **err);
tnio_status tenpy_match_charges(tenpy_reader *self, hid_t owner, const tenpy_charges *charges,
                                tnio_error **err);
/* Brings one label's Z_N components into 0 to N - 1. */
void tenpy_reduce(const tenpy_charges *charges, int64_t *label);

/* How a leg's sectors in the file relate to those of the tnio_leg, which has no empty ones. */
typedef struct tenpy_sectors {
    int64_t count;
    int64_t *kept;        /* the new index, or -1; the caller frees it */
    bool may_hide_blocks; /* saved "flat", with neighbours that may have been one sector */
} tenpy_sectors;
tnio_status tenpy_read_leg(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                           tnio_leg **out, tenpy_sectors *sectors, tnio_error **err);

/* A leg as a pipe's attribute "tenpy" has it: its table, and a pipe's parts. Needs no session. */
tnio_status tenpy_describe_leg(const tnio_leg *leg, tnio_value *out, tnio_error **err);
enum { TENPY_MAX_PIPE_DEPTH = 16 };

/* ---- array.c, blocks.c and chain.c ----------------------------------------------------------- */

tnio_status tenpy_read_array(tenpy_reader *self, hid_t group, const tenpy_charges *charges,
                             tnio_tensor **out, tnio_error **err);
/* Gives the tensor a reader that finds block b in item `items[b]` of the list. `check_now` compares
 * the datasets with the legs at once; otherwise that waits until they are read. */
tnio_status tenpy_attach_blocks(tenpy_reader *self, tnio_tensor *tensor, hid_t list,
                                const int64_t *items, bool check_now, tnio_error **err);
/* `kind` is TNIO_MPS or TNIO_MPO. */
tnio_status tenpy_read_chain(tenpy_reader *self, hid_t group, int32_t kind, tnio_chain **out,
                             tnio_error **err);

/* ---- operators.c and attributes.c ------------------------------------------------------------ */

/* A map from each name to the operator's entries that are not zero. */
tnio_status tenpy_read_operators(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                 tnio_value *out, tnio_error **err);

/* TeNPy's own classes of Site hold nothing but operators, labels of states and these. */
#define TENPY_SITE_PARAMETERS                                                                      \
    "conserve", "cons_N", "cons_Sz", "filling", "S", "Nmax", "q", "n_sites", "labels"

/* Both add the key "tenpy" to `attributes`. Only the first site with a Site gets its operators. */
tnio_status tenpy_describe_site(tenpy_reader *self, hid_t site, const tenpy_charges *charges,
                                tnio_value *attributes, tnio_error **err);
tnio_status tenpy_describe_chain(tenpy_reader *self, hid_t chain, tnio_value *attributes,
                                 tnio_error **err);
