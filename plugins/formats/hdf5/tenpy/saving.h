/* Writes what TeNPy's hdf5_io loads (docs/formats/tenpy.md). Ids that come back are the caller's to
 * close. A function needs a session unless it says otherwise. */
#pragma once

#include "plugins/formats/hdf5/common/write.h"
#include "plugins/formats/hdf5/tenpy/tenpy.h"

/* What an object loses. Notes call the host, so they wait until the session has ended. */
enum {
    TENPY_LOST_ATTRIBUTES = 1 << 0,
    TENPY_LOST_LEG_NAMES = 1 << 1,
    TENPY_LOST_FERMION_COUNTS = 1 << 2,
    TENPY_LOST_DIPOLES = 1 << 3,
    TENPY_LOST_PIPES = 1 << 4,
    TENPY_LOST_TYPES = 1 << 5
};

#define TENPY_ATTRIBUTES_NOTE "attributes that tenpy has no place for are dropped"
#define TENPY_LEG_NAMES_NOTE "the names of legs that cannot be TeNPy's labels are dropped"
#define TENPY_FERMION_COUNTS_NOTE "which charges count fermions is dropped"

/* The state of one save. */
typedef struct tenpy_saver {
    h5_writer h5;
    hid_t text_type, bool_type;
    tnio_value *shared; /* the paths of the object's immutable parts, by their content */
    bool names_charges; /* of the object being written */
    uint32_t lost;
} tenpy_saver;

/* A member of a group. The name may also be an absolute path. */
typedef struct tenpy_place {
    hid_t parent;
    const char *name;
} tenpy_place;
#define PLACE(parent, name) ((tenpy_place){parent, name})

/* ---- save_values.c: Python values ------------------------------------------------------------ */

tnio_status tenpy_start_types(tenpy_saver *self, tnio_error **err);
/* The place "/" is the root, which exists already. */
tnio_status tenpy_put_group(tenpy_saver *self, tenpy_place at, const char *type, hid_t *out,
                            tnio_error **err);
/* `type` is "list", "tuple" or "set". The caller adds the items. */
tnio_status tenpy_put_list(tenpy_saver *self, tenpy_place at, const char *type, int64_t length,
                           hid_t *out, tnio_error **err);
tnio_status tenpy_put_instance(tenpy_saver *self, tenpy_place at, const char *module,
                               const char *class, hid_t *out, tnio_error **err);
/* A NumPy array of this code, or at rank 0 a Python number. */
tnio_status tenpy_put_numbers(tenpy_saver *self, tenpy_place at, const char *code, int rank,
                              const int64_t *shape, const void *data, tnio_error **err);
tnio_status tenpy_put_integer(tenpy_saver *self, tenpy_place at, int64_t value, tnio_error **err);
/* NULL is None. */
tnio_status tenpy_put_text(tenpy_saver *self, tenpy_place at, const char *text, tnio_error **err);
/* A map is a dict, and a table of numbers an array. */
tnio_status tenpy_put_value(tenpy_saver *self, tenpy_place at, const tnio_value *value,
                            tnio_error **err);
/* Marks a dataset as an array, which is a masked one if `info` has its "fill". */
tnio_status tenpy_mark_array(tenpy_saver *self, tenpy_place at, const tnio_value *info,
                             tnio_error **err);
/* A value that is no container, as the type that `info` records. */
tnio_status tenpy_put_typed(tenpy_saver *self, tenpy_place at, const tnio_value *value,
                            const tnio_value *info, tnio_error **err);
/* An attribute of an instance. */
tnio_status tenpy_set_value(tenpy_saver *self, hid_t object, const char *name,
                            const tnio_value *value, tnio_error **err);
/* Whether it can name a member of a dict. */
bool tenpy_is_key(const char *key);
tnio_status tenpy_set_text(const tenpy_saver *self, hid_t object, const char *name,
                           const char *text, tnio_error **err);
tnio_status tenpy_set_bool(const tenpy_saver *self, hid_t object, const char *name, bool value,
                           tnio_error **err);

/* Links to what was written with this content, if anything was. Otherwise the caller must write it
 * at this place, and later calls link to that. */
tnio_status tenpy_share(tenpy_saver *self, tenpy_place at, const buffer *content, bool *linked,
                        tnio_error **err);

/* ---- save_tree.c ----------------------------------------------------------------------------- */

/* Writes one object at a path of the file, outside a session. */
typedef tnio_status (*tenpy_object_fn)(tenpy_saver *self, const tnio_document *document,
                                       int64_t index, const char *path, tnio_error **err);
/* The whole document, as the tree that it stands for. Call it outside a session. */
tnio_status tenpy_save_tree(tenpy_saver *self, const tnio_document *document,
                            tenpy_object_fn save_object, tnio_error **err);
/* Adds to `group` what h5_read_members gave, but for names that are taken. */
tnio_status tenpy_put_members(tenpy_saver *self, hid_t group, const tnio_value *values,
                              const tnio_value *types, tnio_error **err);

/* ---- save_array.c ---------------------------------------------------------------------------- */

/* The N of a kind Z_N, or 1 for U(1), as in "U1_ZN". */
int64_t tenpy_modulus(const tnio_symmetry *symmetry, int64_t index);
/* TeNPy's order of charges, in which the last is the most significant. Needs no session. */
int tenpy_compare_charges(const int64_t *a, const int64_t *b, int64_t width);
/* The sector that holds this index of the leg. */
int64_t tenpy_sector_of(const tnio_leg *leg, int64_t index);
static inline const int64_t *tenpy_charges_of(const tnio_leg *leg, int64_t index) {
    return tnio_leg_labels(leg) +
           tenpy_sector_of(leg, index) * tnio_symmetry_width(tnio_leg_symmetry(leg));
}
/* What an operator on the leg adds to the charges by its entry at (row, column). */
tnio_status tenpy_transfer(const tnio_leg *leg, int64_t row, int64_t column, int64_t *out,
                           tnio_error **err);
/* Appends a text that is equal for equal legs of one symmetry. */
void tenpy_spell_leg(const tnio_leg *leg, buffer *out);
/* The member "chinfo" of `owner`. */
tnio_status tenpy_put_charges(tenpy_saver *self, hid_t owner, const tnio_symmetry *symmetry,
                              tnio_error **err);
tnio_status tenpy_put_leg(tenpy_saver *self, tenpy_place at, const tnio_leg *leg, tnio_error **err);
/* The tensor is in memory. `labels` has a text or NULL for each leg. */
tnio_status tenpy_put_array(tenpy_saver *self, tenpy_place at, const tnio_tensor *tensor,
                            const char *const *labels, tnio_error **err);
/* The same for any tensor, at a path. Call it outside a session, as it reads numbers. */
tnio_status tenpy_save_array(tenpy_saver *self, const char *path, const tnio_tensor *tensor,
                             const char *const *labels, tnio_error **err);

static inline int64_t tenpy_int_at(const tnio_value *list, int64_t index) {
    return tnio_value_int(tnio_value_at(list, index));
}

static inline bool tenpy_is_index(const tnio_value *value, int64_t dim) {
    return tnio_value_type(value) == TNIO_INT && tnio_value_int(value) >= 0 &&
           tnio_value_int(value) < dim;
}

/* ---- site_classes.c, which needs no session -------------------------------------------------- */

/* Those with fermions come last. */
typedef enum tenpy_site_class {
    PLAIN_SITE,
    SPIN_HALF_SITE,
    SPIN_SITE,
    BOSON_SITE,
    CLOCK_SITE,
    FERMION_SITE,
    ELECTRON_SITE,
    HOLE_SITE,
    NO_SITE
} tenpy_site_class;

const char *tenpy_site_name(tenpy_site_class class);
tenpy_site_class tenpy_site_named(const char *name);

typedef struct tenpy_site_choice {
    tenpy_site_class class;
    tnio_basis *basis; /* NULL for a plain Site whose states have no names */
    int32_t certainty;
} tenpy_site_choice;

void tenpy_site_choice_clear(tenpy_site_choice *self);
#define SCOPED_SITE_CHOICE(name)                                                                   \
    __attribute__((cleanup(tenpy_site_choice_clear))) tenpy_site_choice name = {0}

/* The class of the Site that the tensor came with, or NULL. */
const char *tenpy_former_class(const tnio_tensor *site);
/* By the option "site", else by the leg's basis or charges. */
tnio_status tenpy_choose_site(const tnio_job *job, const tnio_tensor *site, const tnio_leg *leg,
                              tenpy_site_choice *out, tnio_error **err);
/* The Site that the tensor came with, or NULL if it is not wanted or does not describe `leg`. */
tnio_status tenpy_own_site(const tnio_job *job, const tnio_tensor *site, const tnio_leg *leg,
                           const tnio_value **out, tnio_error **err);
tnio_status tenpy_order_states(tnio_job *job, const tnio_tensor *site, int64_t axis, int64_t *order,
                               tnio_error **err);

/* ---- standard_sites.c, shape.c, save_site.c and save_chain.c --------------------------------- */

/* Describes a Site of any class but the plain one, as the reader would. */
tnio_status tenpy_standard_site(const tenpy_site_choice *choice, const tnio_leg *leg,
                                tnio_value *out, tnio_error **err);

extern const tnio_capabilities tenpy_capabilities;
/* Both need no session. The first refuses what TeNPy cannot mean, and gives the chain in the shape
 * of TeNPy's. The second notes which of its names and attributes TeNPy has no place for. */
tnio_status tenpy_prepare_chain(tnio_job *job, tnio_chain *chain, tnio_chain **out,
                                tnio_error **err);
tnio_status tenpy_note_chain(tnio_job *job, const tnio_chain *chain, tnio_error **err);
/* An empty name of a charge matches any model's, and another library's name would not. */
bool tenpy_names_charges(const tnio_job *job, const tnio_chain *chain);

/* Both take what the step "tenpy.sites" gave: the first site with a Site, and the chain. The second
 * is called outside a session. */
tnio_status tenpy_put_site(tenpy_saver *self, tenpy_place at, const tnio_tensor *tensor,
                           const tnio_leg *leg, tnio_error **err);
tnio_status tenpy_save_chain(tenpy_saver *self, const char *path, const tnio_chain *chain,
                             tnio_error **err);

/* ---- save.c ---------------------------------------------------------------------------------- */

tnio_status tenpy_save(tnio_job *job, const tnio_document *document, tnio_output *output,
                       tnio_error **err);
