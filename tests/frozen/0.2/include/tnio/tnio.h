/* tnio: save, load, verify and convert symmetric tensors, matrix product states and networks.
 *
 * Errors. A call that can fail takes `tnio_error **err` last and returns a status. `err` may be
 * NULL. If `*err` is already set, the call does nothing and returns that error's status, so a run
 * of calls needs one check at its end. Handles returned through `out` are NULL after a failure.
 *
 * Ownership. Handles are reference counted. One returned through `out` or by `_retain` is yours
 * to `_free`; one returned by a getter is borrowed and lives as long as its parent. Whatever is
 * given a handle keeps its own reference, so handles may be freed in any order. `_free` accepts
 * NULL, and getters give zero or NULL for a NULL handle or an index out of range.
 *
 * Threads. A context may be shared freely once it is set up. Any other handle may be read, and its
 * numbers read, by many threads at once; a call that changes it needs it to itself. A call with
 * much to read or write starts threads of its own, which end before it returns
 * (docs/guides/threads.md).
 *
 * Text is UTF-8. Indices start at 0. Sizes are in bytes. Numbers are in host byte order. */
#ifndef TNIO_TNIO_H
#define TNIO_TNIO_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TNIO_VERSION "0.2.0"
#define TNIO_API __attribute__((visibility("default")))

typedef struct tnio_error tnio_error;
typedef struct tnio_value tnio_value;
typedef struct tnio_context tnio_context;
typedef struct tnio_options tnio_options;
typedef struct tnio_symmetry tnio_symmetry;
typedef struct tnio_basis tnio_basis;
typedef struct tnio_leg tnio_leg;
typedef struct tnio_tensor tnio_tensor;
typedef struct tnio_chain tnio_chain;
typedef struct tnio_network tnio_network;
typedef struct tnio_document tnio_document;
typedef struct tnio_input tnio_input;
typedef struct tnio_output tnio_output;
struct tnio_plugin;

/* The version of the library that is running. */
TNIO_API const char *tnio_version(void);
/* Releases text or an array that the library returned through `out`. */
TNIO_API void tnio_free(void *memory);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef int32_t tnio_status;
enum {
    TNIO_OK = 0,
    TNIO_ERR_ARGUMENT = 1,     /* the caller broke a rule of this API */
    TNIO_ERR_MEMORY = 2,       /* an allocation failed */
    TNIO_ERR_IO = 3,           /* the system refused; see tnio_error_errno */
    TNIO_ERR_NOT_FOUND = 4,    /* no such file, object or block */
    TNIO_ERR_FORMAT = 5,       /* no installed format recognises the input */
    TNIO_ERR_CORRUPT = 6,      /* the input breaks its format's rules */
    TNIO_ERR_TRUNCATED = 7,    /* the input ends too early */
    TNIO_ERR_CHECKSUM = 8,     /* the input changed after it was written */
    TNIO_ERR_VERSION = 9,      /* the input needs a newer tnio */
    TNIO_ERR_MISMATCH = 10,    /* the input is not what the caller expects */
    TNIO_ERR_GAUGE = 11,       /* a gauge is undeclared, or not the reader's */
    TNIO_ERR_UNSUPPORTED = 12, /* the model or the target format cannot mean this */
    TNIO_ERR_LOSSY = 13,       /* refused by `strict`, or for want of `lossy` */
    TNIO_ERR_LIMIT = 14,       /* past one of the context's limits */
    TNIO_ERR_OVERFLOW = 15,    /* a size or a charge does not fit its integer */
    TNIO_ERR_PLUGIN = 16,      /* a plugin is missing, broken or too new */
    TNIO_ERR_OPTION = 17,      /* an unknown option, or a bad value for one */
    TNIO_ERR_CONFIG = 18,      /* a mistake in a configuration file */
    TNIO_ERR_CANCELLED = 19,   /* the progress callback asked to stop */
    TNIO_ERR_BUSY = 20         /* another writer holds it */
};

TNIO_API tnio_status tnio_error_status(const tnio_error *error);
/* One line that names the file, the object and the cause. Safe to print on a terminal. */
TNIO_API const char *tnio_error_message(const tnio_error *error);
/* The errno behind the error, or 0. */
TNIO_API int32_t tnio_error_errno(const tnio_error *error);
TNIO_API void tnio_error_free(tnio_error *error);
/* Sets `*err`, unless it is set already, and returns its status. For callbacks. */
TNIO_API tnio_status tnio_error_set(tnio_error **err, tnio_status status, const char *message);
/* A short lower-case name, such as "checksum". */
TNIO_API const char *tnio_status_name(tnio_status status);

/* ---- Values: JSON-like trees, used for attributes -------------------------------------------- */

/* A tree is filled in place: tnio_value_set_int(tnio_value_put(map, "sweeps", &err), 12, &err).
 * Only a root is freed. A pointer to a child is valid until its parent gains or loses a child.
 * TNIO_UINT is only for integers above INT64_MAX, so equal integers have equal types. */
enum { TNIO_NULL, TNIO_BOOL, TNIO_INT, TNIO_UINT, TNIO_FLOAT, TNIO_TEXT, TNIO_LIST, TNIO_MAP };

/* A new root, which is null. */
TNIO_API tnio_status tnio_value_new(tnio_value **out, tnio_error **err);
TNIO_API void tnio_value_free(tnio_value *root);

TNIO_API tnio_status tnio_value_set_null(tnio_value *self, tnio_error **err);
TNIO_API tnio_status tnio_value_set_bool(tnio_value *self, int32_t value, tnio_error **err);
TNIO_API tnio_status tnio_value_set_int(tnio_value *self, int64_t value, tnio_error **err);
TNIO_API tnio_status tnio_value_set_uint(tnio_value *self, uint64_t value, tnio_error **err);
TNIO_API tnio_status tnio_value_set_float(tnio_value *self, double value, tnio_error **err);
TNIO_API tnio_status tnio_value_set_text(tnio_value *self, const char *text, tnio_error **err);
/* Make `self` an empty list, an empty map, a list of integers, or a deep copy. */
TNIO_API tnio_status tnio_value_set_list(tnio_value *self, tnio_error **err);
TNIO_API tnio_status tnio_value_set_map(tnio_value *self, tnio_error **err);
TNIO_API tnio_status tnio_value_set_ints(tnio_value *self, int64_t count, const int64_t *values,
                                         tnio_error **err);
TNIO_API tnio_status tnio_value_set_copy(tnio_value *self, const tnio_value *other,
                                         tnio_error **err);
/* Append a null item to a list, or give a map's member, added as null if it is new. A null `self`
 * becomes a list or a map first. Both return NULL on failure. */
TNIO_API tnio_value *tnio_value_push(tnio_value *self, tnio_error **err);
TNIO_API tnio_value *tnio_value_put(tnio_value *self, const char *key, tnio_error **err);
TNIO_API void tnio_value_remove(tnio_value *self, const char *key);

TNIO_API int32_t tnio_value_type(const tnio_value *self);
/* These give 0 or NULL for another type, except that _int also reads a boolean, _uint a TNIO_INT
 * that is not negative, and _float either kind of integer. */
TNIO_API int64_t tnio_value_int(const tnio_value *self);
TNIO_API uint64_t tnio_value_uint(const tnio_value *self);
TNIO_API double tnio_value_float(const tnio_value *self);
TNIO_API const char *tnio_value_text(const tnio_value *self);
/* The children of a list or map. A map keeps the order of insertion; a save sorts its keys. */
TNIO_API int64_t tnio_value_count(const tnio_value *self);
TNIO_API tnio_value *tnio_value_at(const tnio_value *self, int64_t index);
TNIO_API const char *tnio_value_key(const tnio_value *self, int64_t index);
TNIO_API tnio_value *tnio_value_get(const tnio_value *self, const char *key);
/* Floats are compared by their bits, and maps whatever their order. */
TNIO_API int32_t tnio_value_equal(const tnio_value *a, const tnio_value *b);

/* Printed JSON spells a float that is not finite {"$f64": "<16 hex digits>"}. */
enum {
    TNIO_JSON = 0,
    TNIO_JSON_EXACT = 1,  /* double a key's leading "$"; when parsing, undo that and read "$f64" */
    TNIO_JSON_PRETTY = 2, /* print indented */
    TNIO_JSON_ASCII = 4,  /* print other characters as \uXXXX */
    TNIO_YAML = 8,        /* parse YAML 1.2, without aliases and tags */
    TNIO_YAML_KEEP_QUOTES = 16 /* start a quoted key with a ", to tell "1" from 1 */
};
/* Errors give line and column. Repeated keys and integers beyond 64 bits are refused. */
TNIO_API tnio_status tnio_value_parse(const tnio_context *ctx, const char *text, int64_t size,
                                      int32_t flags, tnio_value **out, tnio_error **err);
TNIO_API tnio_status tnio_value_print(const tnio_value *self, int32_t flags, char **out,
                                      tnio_error **err);

/* ---- Context: plugins, configuration and limits ---------------------------------------------- */

/* `config` names a JSON or YAML file. NULL means the one in TNIO_CONFIG, if that is set. */
TNIO_API tnio_status tnio_context_new(const char *config, tnio_context **out, tnio_error **err);
/* A context that ignores the environment and has only the plugins that it is given. */
TNIO_API tnio_status tnio_context_new_bare(tnio_context **out, tnio_error **err);
TNIO_API tnio_context *tnio_context_retain(tnio_context *self);
TNIO_API void tnio_context_free(tnio_context *self);

/* Registered plugins come first, then these directories in the order given, then TNIO_PLUGIN_PATH,
 * then the directory `tnio` beside the library. `plugin` must outlive the context. */
TNIO_API tnio_status tnio_context_add_plugin(tnio_context *self, const struct tnio_plugin *plugin,
                                             tnio_error **err);
/* Look-ups find it no more. What uses it goes on doing so, and it must still outlive the context.
 */
TNIO_API void tnio_context_withdraw_plugin(tnio_context *self, const struct tnio_plugin *plugin);
TNIO_API tnio_status tnio_context_add_plugin_dir(tnio_context *self, const char *directory,
                                                 tnio_error **err);
/* Loads every plugin and reports {"directories": [...], "plugins": [{"name", "version", "library",
 * "provides": [{"interface", "id", ...}], "error"}]}. "error" is there only for a broken one. */
TNIO_API tnio_status tnio_context_list_plugins(tnio_context *self, tnio_value **out,
                                               tnio_error **err);

/* The limits are "max_rank", "max_nesting", "max_manifest_bytes", "max_blocks",
 * "max_search_steps", "max_expanded_bytes" and "max_isolated_seconds" (docs/reference/options.md).
 */
TNIO_API tnio_status tnio_context_set_limit(tnio_context *self, const char *name, int64_t value,
                                            tnio_error **err);
TNIO_API int64_t tnio_context_limit(const tnio_context *self, const char *name);

/* ---- Symmetries ------------------------------------------------------------------------------ */

/* A symmetry is trivial, one kind from a plugin, or a product of symmetries. A sector's label is
 * tnio_symmetry_width() integers: those of each kind in turn. */

/* Reads "U1", "Z3", "(U1 x Z2) x U1", "tnio.zn(3)" or "trivial", in any letter case. */
TNIO_API tnio_status tnio_symmetry_parse(tnio_context *ctx, const char *text, tnio_symmetry **out,
                                         tnio_error **err);
/* One kind, by its plugin's id. A NULL `id` gives the trivial symmetry of dense tensors. */
TNIO_API tnio_status tnio_symmetry_new(tnio_context *ctx, const char *id, int64_t num_params,
                                       const int64_t *params, tnio_symmetry **out,
                                       tnio_error **err);
/* Two or more factors. Nesting is part of a symmetry's identity. */
TNIO_API tnio_status tnio_symmetry_new_product(int64_t num_factors, tnio_symmetry *const *factors,
                                               tnio_symmetry **out, tnio_error **err);
TNIO_API tnio_symmetry *tnio_symmetry_retain(tnio_symmetry *self);
TNIO_API void tnio_symmetry_free(tnio_symmetry *self);

/* Properties of a symmetry that is not a product. They are fixed once a leg, tensor or chain uses
 * it. A kind that has a gauge must be given one, unless its plugin has a default, which NULL
 * restores; "" records that the source did not say which. */
enum { TNIO_PROPERTY_DISPLAY_NAME, TNIO_PROPERTY_CHARGE_NAME, TNIO_PROPERTY_GAUGE };
TNIO_API tnio_status tnio_symmetry_set_property(tnio_symmetry *self, int32_t property,
                                                const char *text, tnio_error **err);
/* NULL when it is not set. */
TNIO_API const char *tnio_symmetry_property(const tnio_symmetry *self, int32_t property);
/* Marks a bosonic charge that is odd for an odd number of fermions. No number depends on it. */
TNIO_API tnio_status tnio_symmetry_set_counts_fermions(tnio_symmetry *self, int32_t value,
                                                       tnio_error **err);
TNIO_API int32_t tnio_symmetry_counts_fermions(const tnio_symmetry *self);

TNIO_API tnio_context *tnio_symmetry_context(const tnio_symmetry *self);
/* Such as "Z3", "(U1 x Z2) x U1" or "trivial". */
TNIO_API const char *tnio_symmetry_name(const tnio_symmetry *self);
/* A kind's id and parameters; NULL and none for a product or the trivial symmetry. */
TNIO_API const char *tnio_symmetry_id(const tnio_symmetry *self);
TNIO_API int64_t tnio_symmetry_num_params(const tnio_symmetry *self);
TNIO_API const int64_t *tnio_symmetry_params(const tnio_symmetry *self);
/* A product's own factors; 0 for anything else. */
TNIO_API int64_t tnio_symmetry_num_factors(const tnio_symmetry *self);
TNIO_API tnio_symmetry *tnio_symmetry_factor(const tnio_symmetry *self, int64_t index);
/* The kinds at any depth, left to right, without trivial factors. None means dense. */
TNIO_API int64_t tnio_symmetry_num_kinds(const tnio_symmetry *self);
TNIO_API tnio_symmetry *tnio_symmetry_kind(const tnio_symmetry *self, int64_t index);
TNIO_API int64_t tnio_symmetry_width(const tnio_symmetry *self);
TNIO_API int32_t tnio_symmetry_is_abelian(const tnio_symmetry *self);
/* Whether exchanging legs can give signs. */
TNIO_API int32_t tnio_symmetry_is_fermionic(const tnio_symmetry *self);
/* The same kinds, nesting and properties. */
TNIO_API int32_t tnio_symmetry_equal(const tnio_symmetry *a, const tnio_symmetry *b);

/* Sectors. `out` has room for one label, and may be an input. `_add` needs an Abelian symmetry. */
TNIO_API tnio_status tnio_sector_unit(const tnio_symmetry *symmetry, int64_t *out,
                                      tnio_error **err);
TNIO_API tnio_status tnio_sector_dual(const tnio_symmetry *symmetry, const int64_t *label,
                                      int64_t *out, tnio_error **err);
TNIO_API tnio_status tnio_sector_add(const tnio_symmetry *symmetry, const int64_t *a,
                                     const int64_t *b, int64_t *out, tnio_error **err);
/* Gives `count` rows in ascending order, each a label and then its multiplicity. tnio_free them. */
TNIO_API tnio_status tnio_sector_fuse(const tnio_symmetry *symmetry, const int64_t *a,
                                      const int64_t *b, int64_t **out, int64_t *count,
                                      tnio_error **err);
/* The quantum dimension and the fermion parity (0 or 1). Either output may be NULL. */
TNIO_API tnio_status tnio_sector_describe(const tnio_symmetry *symmetry, const int64_t *label,
                                          double *dimension, int32_t *parity, tnio_error **err);
/* Negative, zero or positive, kind by kind. The labels must be valid. */
TNIO_API int32_t tnio_sector_compare(const tnio_symmetry *symmetry, const int64_t *a,
                                     const int64_t *b);
/* Such as "-1", or "(2, 1/2)" for several kinds. A kind without its plugin prints its integers. */
TNIO_API tnio_status tnio_sector_print(const tnio_symmetry *symmetry, const int64_t *label,
                                       char **out, tnio_error **err);
TNIO_API tnio_status tnio_sector_parse(const tnio_symmetry *symmetry, const char *text,
                                       int64_t *out, tnio_error **err);

/* ---- Legs ------------------------------------------------------------------------------------ */

/* A leg counts +q if it is out and not dual, or in and dual; otherwise -q. Only the legs of dense
 * tensors may have no direction. */
enum { TNIO_NO_DIRECTION = 0, TNIO_OUT = 1, TNIO_IN = 2, TNIO_DUAL = 4 };

/* `direction` may have TNIO_DUAL added. `labels` holds one label per sector (NULL when dense) and
 * `dims` one size, at least 1; both are copied. Sectors keep their order and may repeat. */
TNIO_API tnio_status tnio_leg_new(tnio_symmetry *symmetry, int32_t direction, int64_t num_sectors,
                                  const int64_t *labels, const int64_t *dims, tnio_leg **out,
                                  tnio_error **err);
TNIO_API tnio_leg *tnio_leg_retain(tnio_leg *self);
TNIO_API void tnio_leg_free(tnio_leg *self);

TNIO_API tnio_symmetry *tnio_leg_symmetry(const tnio_leg *self);
/* Without TNIO_DUAL. */
TNIO_API int32_t tnio_leg_direction(const tnio_leg *self);
TNIO_API int32_t tnio_leg_is_dual(const tnio_leg *self);
/* 1 if it counts +q, and -1 if it counts -q. */
TNIO_API int32_t tnio_leg_sign(const tnio_leg *self);
TNIO_API int64_t tnio_leg_num_sectors(const tnio_leg *self);
TNIO_API const int64_t *tnio_leg_labels(const tnio_leg *self);
TNIO_API const int64_t *tnio_leg_dims(const tnio_leg *self);
/* The first index of each sector, and after them the leg's dimension. */
TNIO_API const int64_t *tnio_leg_offsets(const tnio_leg *self);
/* The sum of the dims. */
TNIO_API int64_t tnio_leg_dim(const tnio_leg *self);
/* Both may be changed in place. The name is null, text or an integer; attributes are a map. */
TNIO_API tnio_value *tnio_leg_name(const tnio_leg *self);
TNIO_API tnio_value *tnio_leg_attributes(const tnio_leg *self);

/* ---- Local bases: what kind of site a physical leg is, and which state each index is --------- */

/* `kind` is "spin", "fermion", "electron", "tj", "boson", "qubit", "clock" or a name of your own.
 * `states` names the state of each index (docs/reference/model.md), and is copied. For a built-in
 * kind it may be NULL, for the standard order. A basis never changes, and has at most 65,536
 * states. */
TNIO_API tnio_status tnio_basis_new(const char *kind, int64_t dim, const char *const *states,
                                    tnio_basis **out, tnio_error **err);
TNIO_API tnio_basis *tnio_basis_retain(tnio_basis *self);
TNIO_API void tnio_basis_free(tnio_basis *self);
TNIO_API const char *tnio_basis_kind(const tnio_basis *self);
TNIO_API int64_t tnio_basis_dim(const tnio_basis *self);
TNIO_API const char *tnio_basis_state(const tnio_basis *self, int64_t index);
/* The state's place in the standard order, which for your own kind is that of the names' bytes. */
TNIO_API int64_t tnio_basis_standard_index(const tnio_basis *self, int64_t index);
TNIO_API int32_t tnio_basis_equal(const tnio_basis *a, const tnio_basis *b);

/* Quanta are particles, a spin's steps up from its lowest state, or a clock's position. */
enum { TNIO_COUNTS_OTHER, TNIO_COUNTS_NOTHING, TNIO_COUNTS_QUANTA, TNIO_COUNTS_TWICE_SZ };
/* How much of `what` the state has. */
TNIO_API int64_t tnio_basis_amount(const tnio_basis *self, int64_t index, int32_t what);
/* What one kind of the leg's symmetry counts on these states, modulo its order if it has one. */
TNIO_API int32_t tnio_leg_charge_counts(const tnio_leg *self, const tnio_basis *basis,
                                        int64_t charge);

/* Changes the leg in place, and retains `basis`, which may be NULL. The symmetry must be Abelian.
 */
TNIO_API tnio_status tnio_leg_set_basis(tnio_leg *self, tnio_basis *basis, tnio_error **err);
/* The one that was set (borrowed), or NULL. */
TNIO_API tnio_basis *tnio_leg_basis(const tnio_leg *self);

/* How sure a basis is, from the least. */
enum {
    TNIO_BASIS_UNEXPLAINED, /* the charges are not those of the kind, so the order is as stored */
    TNIO_BASIS_TIED,        /* states of equal charge are taken to lie in the standard order */
    TNIO_BASIS_IMPLIED,     /* the charges tell all states apart */
    TNIO_BASIS_KNOWN        /* the leg says so */
};
enum { TNIO_BASIS_REVERSED = 1 }; /* tied states lie in the reverse of the standard order */

/* The basis of a physical leg: its own, else the one that its charges stand for, else NULL. Given a
 * built-in `kind`, it reads the leg as such a site instead; a spin 1/2 and a qubit are alike. */
TNIO_API tnio_status tnio_leg_find_basis(const tnio_leg *self, const char *kind, int32_t flags,
                                         int32_t *certainty, tnio_basis **out, tnio_error **err);

/* ---- Tensors --------------------------------------------------------------------------------- */

/* A block's key is tnio_tensor_key_width() integers: a sector index per leg and, if the symmetry
 * is not Abelian, its fusion trees (docs/reference/model.md). Blocks are numbered in the
 * lexicographic order of their keys. A tensor's "packed" bytes are its blocks in that order, back
 * to back. */
enum { TNIO_STORED_ORDER = 0, TNIO_ROW_MAJOR = 1, TNIO_COLUMN_MAJOR = 2 };

/* A tensor with every block that its legs and flux allow, and no numbers yet. `scalar` is an id
 * such as "f64" or "c128". `order` applies inside each block. A NULL `flux` is the unit. */
TNIO_API tnio_status tnio_tensor_new(tnio_symmetry *symmetry, const char *scalar, int32_t order,
                                     int64_t rank, tnio_leg *const *legs, const int64_t *flux,
                                     tnio_tensor **out, tnio_error **err);
/* The same with only the blocks in `keys`, given in any order. The others are zero. */
TNIO_API tnio_status tnio_tensor_new_sparse(tnio_symmetry *symmetry, const char *scalar,
                                            int32_t order, int64_t rank, tnio_leg *const *legs,
                                            const int64_t *flux, int64_t num_blocks,
                                            const int64_t *keys, tnio_tensor **out,
                                            tnio_error **err);
TNIO_API tnio_tensor *tnio_tensor_retain(tnio_tensor *self);
TNIO_API void tnio_tensor_free(tnio_tensor *self);

TNIO_API tnio_symmetry *tnio_tensor_symmetry(const tnio_tensor *self);
TNIO_API const char *tnio_tensor_scalar(const tnio_tensor *self);
TNIO_API int64_t tnio_tensor_scalar_size(const tnio_tensor *self);
TNIO_API int32_t tnio_tensor_order(const tnio_tensor *self);
TNIO_API int64_t tnio_tensor_rank(const tnio_tensor *self);
TNIO_API tnio_leg *tnio_tensor_leg(const tnio_tensor *self, int64_t axis);
TNIO_API const int64_t *tnio_tensor_flux(const tnio_tensor *self);
TNIO_API tnio_value *tnio_tensor_attributes(const tnio_tensor *self);
TNIO_API int64_t tnio_tensor_num_blocks(const tnio_tensor *self);
TNIO_API int32_t tnio_tensor_has_all_blocks(const tnio_tensor *self);
TNIO_API int64_t tnio_tensor_size(const tnio_tensor *self);
TNIO_API int64_t tnio_tensor_key_width(const tnio_tensor *self);
/* The parts of a key, in their order. For an Abelian symmetry, all but the first are empty. */
enum {
    TNIO_KEY_SECTORS,
    TNIO_KEY_COUPLED,
    TNIO_KEY_OUT_LABELS,
    TNIO_KEY_OUT_MULTIPLICITIES,
    TNIO_KEY_IN_LABELS,
    TNIO_KEY_IN_MULTIPLICITIES
};
/* Where a part starts in each key. `count`, which may be NULL, gets its number of integers. */
TNIO_API int64_t tnio_tensor_key_part(const tnio_tensor *self, int32_t part, int64_t *count);

/* A file whose sector or scalar plugin is missing still opens, but has no blocks to offer. This
 * call then names the plugin and the directories searched, as all the calls below do. Each of them
 * also builds the table of blocks, if the open has put that off, and fails with TNIO_ERR_CORRUPT if
 * it is not what the file declares. The counts and sizes above are the declared ones. */
TNIO_API tnio_status tnio_tensor_check_plugins(const tnio_tensor *self, tnio_error **err);
/* Whether both plugins are there. It builds no table, so a format's `open` should ask this. */
TNIO_API int32_t tnio_tensor_has_plugins(const tnio_tensor *self);
/* A block's key (borrowed), shape (`rank` integers) and place in the packed bytes. Any output may
 * be NULL. */
TNIO_API tnio_status tnio_tensor_block(const tnio_tensor *self, int64_t block, const int64_t **key,
                                       int64_t *shape, int64_t *offset, int64_t *size,
                                       tnio_error **err);
/* The keys of all blocks, back to back (borrowed). NULL without keys, or if
 * tnio_tensor_check_plugins fails. */
TNIO_API const int64_t *tnio_tensor_keys(const tnio_tensor *self);
/* Sets `*block` to -1 if there is no block with this key. */
TNIO_API tnio_status tnio_tensor_find_block(const tnio_tensor *self, const int64_t *key,
                                            int64_t *block, tnio_error **err);

/* Give a tensor its numbers, as packed bytes or block by block. The memory is lent, not copied: it
 * must stay valid while the tensor can be read or saved. `size` must be exact. */
TNIO_API tnio_status tnio_tensor_set_data(tnio_tensor *self, const void *data, int64_t size,
                                          tnio_error **err);
TNIO_API tnio_status tnio_tensor_set_block(tnio_tensor *self, int64_t block, const void *data,
                                           int64_t size, tnio_error **err);
/* All blocks in one call, for bindings. Each has the size that tnio_tensor_block gives. */
TNIO_API tnio_status tnio_tensor_set_blocks(tnio_tensor *self, int64_t num_blocks,
                                            const void *const *data, tnio_error **err);
/* Calls `release(state)`, on any thread, once the memory lent so far is no longer needed. */
TNIO_API tnio_status tnio_tensor_set_owner(tnio_tensor *self, void (*release)(void *), void *state,
                                           tnio_error **err);
/* Promises that the memory lent so far stays valid and unchanged until the background saves that
 * get this tensor have ended (run.h). They then do not copy it. New numbers end the promise. */
TNIO_API tnio_status tnio_tensor_set_constant(tnio_tensor *self, tnio_error **err);
/* Gives the tensor packed bytes of its own, all zero, for the caller to fill. */
TNIO_API tnio_status tnio_tensor_allocate(tnio_tensor *self, void **data, tnio_error **err);

/* Copy numbers into the caller's memory, in `order`, verifying the checksums that cover them. */
TNIO_API tnio_status tnio_tensor_read(const tnio_tensor *self, int32_t order, void *data,
                                      int64_t size, tnio_error **err);
TNIO_API tnio_status tnio_tensor_read_block(const tnio_tensor *self, int64_t block, int32_t order,
                                            void *data, int64_t size, tnio_error **err);
/* Point at numbers without copying them: in memory if the tensor is loaded, else in a read-only
 * mapping of its part of the file, which is read instead if the system refuses that. The pointer is
 * valid until the tensor is freed, loaded or given other numbers. TNIO_ERR_UNSUPPORTED means that
 * the bytes cannot be used where they lie, as when they are compressed or the host is big-endian:
 * load or read instead. A file that has lost them gives TNIO_ERR_TRUNCATED. As with any mapping, it
 * must not lose them while you use the pointer; replacing it, as a save does, is safe. */
enum { TNIO_VIEW_UNVERIFIED = 1 };
TNIO_API tnio_status tnio_tensor_view(const tnio_tensor *self, int32_t flags, const void **data,
                                      tnio_error **err);
TNIO_API tnio_status tnio_tensor_view_block(const tnio_tensor *self, int64_t block, int32_t flags,
                                            const void **data, tnio_error **err);
/* Brings one tensor of an open document into memory. */
TNIO_API tnio_status tnio_tensor_load(tnio_tensor *self, tnio_error **err);

/* ---- Chains: matrix product states and operators --------------------------------------------- */

/* The kinds of object. A later release may give a program others, so do not take whatever is no
 * chain for a tensor. */
enum { TNIO_TENSOR = 1, TNIO_MPS = 2, TNIO_MPO = 3, TNIO_NETWORK = 4 };
/* "tensor", "mps", "mpo" or "network"; NULL for anything else. */
TNIO_API const char *tnio_kind_name(int32_t kind);

enum { TNIO_FINITE = 0, TNIO_INFINITE = 1 };
/* A site has at most one leg of each role but TNIO_EXTRA. A missing bond has dimension 1.
 * TNIO_PHYSICAL is a state's physical leg and an operator's output. */
enum { TNIO_LEFT, TNIO_PHYSICAL, TNIO_PHYSICAL_IN, TNIO_RIGHT, TNIO_EXTRA };
enum { TNIO_FORM_UNKNOWN, TNIO_FORM_LEFT, TNIO_FORM_RIGHT, TNIO_FORM_MIXED, TNIO_FORM_PARTIAL };

TNIO_API tnio_status tnio_chain_new(tnio_symmetry *symmetry, int32_t kind, int32_t boundary,
                                    tnio_chain **out, tnio_error **err);
/* Gives each physical leg that has no basis the one that its attributes or its site's describe,
 * such as TeNPy's or ITensor's. It changes those legs in place. Every open does this. */
TNIO_API tnio_status tnio_chain_read_bases(tnio_chain *self, tnio_error **err);
/* A chain that can be changed on its own, and shares its tensors with `self`. */
TNIO_API tnio_status tnio_chain_copy(const tnio_chain *self, tnio_chain **out, tnio_error **err);
TNIO_API tnio_chain *tnio_chain_retain(tnio_chain *self);
TNIO_API void tnio_chain_free(tnio_chain *self);

/* `roles` has one entry per leg. NULL means (left, physical, right) for an MPS and (left, physical,
 * physical in, right) for an MPO. Whether neighbouring bonds agree is not checked here. */
TNIO_API tnio_status tnio_chain_add_site(tnio_chain *self, tnio_tensor *tensor,
                                         const int32_t *roles, tnio_error **err);
/* Finds those roles for `count` plain sites, of which a finite chain's first and last may lack
 * their outer bond. `axes` is their order, such as "lpr" or "left,out,in,right", and is checked
 * against the bonds. NULL takes the order in which the bonds agree and a finite chain's edges have
 * size 1, with an operator's output before its input: TNIO_ERR_UNSUPPORTED if there are several,
 * and TNIO_ERR_MISMATCH if there is none. `roles` gets TNIO_MAX_PLAIN_AXES entries for each site.
 */
enum { TNIO_MAX_PLAIN_AXES = 4 };
TNIO_API tnio_status tnio_chain_find_roles(int32_t kind, int32_t boundary, int64_t count,
                                           tnio_tensor *const *sites, const char *axes,
                                           int32_t *roles, tnio_error **err);
/* Replaces a site by a tensor of the same rank, whose legs keep the roles. All else stays too, so
 * the bonds must still have room for their weights and channels. */
TNIO_API tnio_status tnio_chain_set_site(tnio_chain *self, int64_t index, tnio_tensor *tensor,
                                         tnio_error **err);
/* A claim about the stored sites, which is kept and not checked. Mixed: left isometries before
 * site `a`, right isometries after it. Partial: left isometries before `a`, right ones from `b`. */
TNIO_API tnio_status tnio_chain_set_form(tnio_chain *self, int32_t form, int64_t a, int64_t b,
                                         tnio_error **err);
/* Bond i lies left of site i, which must exist; a finite chain has no weights on bond 0. Weights
 * S are a dense vector, or a (left, right) matrix with the chain's symmetry. Site i already holds
 * S[i]^left and S[i+1]^right (by default neither), so the chain stands for
 *     prefactor * T[0] * S[1]^(1 - right[0] - left[1]) * T[1] * ... */
TNIO_API tnio_status tnio_chain_set_weights(tnio_chain *self, int64_t bond, tnio_tensor *weights,
                                            tnio_error **err);
TNIO_API tnio_status tnio_chain_set_exponents(tnio_chain *self, int64_t index, double left,
                                              double right, tnio_error **err);
TNIO_API tnio_status tnio_chain_set_prefactor(tnio_chain *self, double real, double imaginary,
                                              tnio_error **err);
/* The prefactor (real + i imaginary) * 2^exponent, which may lie outside the range of a double.
 * TNIO_ERR_OVERFLOW for an exponent beyond +-2^53. */
TNIO_API tnio_status tnio_chain_set_scaled_prefactor(tnio_chain *self, double real,
                                                     double imaginary, int64_t exponent,
                                                     tnio_error **err);
/* The indices on an MPO's bond (0 to the number of sites) that mean "no term begun" and "term
 * finished", or -1. A finite operator is the element [id_left of bond 0, id_right of the last]. */
TNIO_API tnio_status tnio_chain_set_channels(tnio_chain *self, int64_t bond, int64_t id_left,
                                             int64_t id_right, tnio_error **err);
/* Whether an MPO stands for itself plus its Hermitian conjugate. */
TNIO_API tnio_status tnio_chain_set_plus_hc(tnio_chain *self, int32_t value, tnio_error **err);

TNIO_API tnio_symmetry *tnio_chain_symmetry(const tnio_chain *self);
TNIO_API int32_t tnio_chain_kind(const tnio_chain *self);
TNIO_API int32_t tnio_chain_boundary(const tnio_chain *self);
TNIO_API int64_t tnio_chain_num_sites(const tnio_chain *self);
TNIO_API tnio_tensor *tnio_chain_site(const tnio_chain *self, int64_t index);
TNIO_API const int32_t *tnio_chain_roles(const tnio_chain *self, int64_t index);
/* The first axis of a site that has this role, or -1. */
TNIO_API int64_t tnio_chain_axis(const tnio_chain *self, int64_t index, int32_t role);
/* The leg on that axis, or NULL. */
TNIO_API tnio_leg *tnio_chain_leg(const tnio_chain *self, int64_t index, int32_t role);
/* The power of a bond's weights that its two sites do not hold yet: 1 - (right + left). */
TNIO_API double tnio_chain_missing_exponent(const tnio_chain *self, int64_t bond);
/* In these, any output may be NULL. */
TNIO_API int32_t tnio_chain_form(const tnio_chain *self, int64_t *a, int64_t *b);
/* The form claims left isometries before site `*left_end`, and right ones from `*right_start`. */
TNIO_API void tnio_chain_isometries(const tnio_chain *self, int64_t *left_end,
                                    int64_t *right_start);
TNIO_API void tnio_chain_exponents(const tnio_chain *self, int64_t index, double *left,
                                   double *right);
/* Both parts are NaN if the prefactor fits no double. */
TNIO_API void tnio_chain_prefactor(const tnio_chain *self, double *real, double *imaginary);
/* The exponent is 0 if the prefactor fits a double. Otherwise the larger part has a magnitude of at
 * least 1/2 and below 1. */
TNIO_API void tnio_chain_scaled_prefactor(const tnio_chain *self, double *real, double *imaginary,
                                          int64_t *exponent);
TNIO_API void tnio_chain_channels(const tnio_chain *self, int64_t bond, int64_t *id_left,
                                  int64_t *id_right);
TNIO_API tnio_tensor *tnio_chain_weights(const tnio_chain *self, int64_t bond);
TNIO_API int32_t tnio_chain_plus_hc(const tnio_chain *self);
TNIO_API tnio_value *tnio_chain_attributes(const tnio_chain *self);
/* The narrowest scalar type that holds every site's numbers (borrowed); NULL without sites. */
TNIO_API tnio_status tnio_chain_common_scalar(const tnio_chain *self, const char **id,
                                              tnio_error **err);
/* The label that the charges of the physical and extra legs add up to: a state's, that of an
 * infinite one's unit cell, or what an operator adds. If all physical legs have the wrong sign, as
 * a bra's do, their labels count as they stand. TNIO_ERR_UNSUPPORTED if there is no one such label:
 * with several sectors on an edge that has no channel, a charged operator plus its conjugate, or a
 * non-Abelian chain other than a finite state with one multiplet on one edge. It checks the bonds
 * first. */
TNIO_API tnio_status tnio_chain_total_charge(const tnio_chain *self, int64_t *out,
                                             tnio_error **err);
/* NULL if a site has the legs (left out, physical out, right in) in that order, of which it may
 * lack a bond, no flux, and no dual physical leg of fermions. Its blocks then multiply like plain
 * matrices, with no signs. Otherwise a static reason. */
TNIO_API const char *tnio_chain_site_irregularity(const tnio_chain *self, int64_t index);
/* TNIO_ERR_MISMATCH, naming the bond, unless the two ends of every bond can be contracted. */
TNIO_API tnio_status tnio_chain_check_bonds(const tnio_chain *self, tnio_error **err);

/* ---- Networks: PEPS, trees, rings and any other graph (docs/guides/networks.md)
 * ----------------------
 */

/* Each leg of a node lies on one edge, and is an end of it. The network stands for its prefactor
 * times the product of its nodes and weights, summed over all edges but the outputs. With a
 * symmetry an output has one end and any other edge two. A save refuses other wirings. */
typedef struct tnio_end {
    int64_t node, axis;
} tnio_end;

enum { TNIO_MAX_TRANSLATIONS = 8 };
/* The gauge of a fermionic kind whose signs are known on any graph. Exchanging two odd legs gives
 * -1. An in leg followed by an out leg contracts without a sign. Nodes stand in their order. */
#define TNIO_GRADED_GAUGE "tnio:graded;swap=-1;contract=in,out"

/* A finite network has no translations. An infinite one is the unit cell of a lattice. */
TNIO_API tnio_status tnio_network_new(tnio_symmetry *symmetry, int64_t num_translations,
                                      tnio_network **out, tnio_error **err);
/* A network that can be changed on its own, and shares its tensors with `self`. */
TNIO_API tnio_status tnio_network_copy(const tnio_network *self, tnio_network **out,
                                       tnio_error **err);
TNIO_API tnio_network *tnio_network_retain(tnio_network *self);
TNIO_API void tnio_network_free(tnio_network *self);

/* Edges and nodes are numbered as they are added. No two of either have one name, which is copied
 * and has at most 4096 bytes. NULL names it by its number. */
TNIO_API tnio_status tnio_network_add_edge(tnio_network *self, const char *name, tnio_error **err);
/* `edges` has one entry for each leg. `offsets` has, leg by leg, one integer for each translation:
 * the edge of cell c ends on the node of cell c + offset. NULL stands for zeros. */
TNIO_API tnio_status tnio_network_add_node(tnio_network *self, const char *name,
                                           tnio_tensor *tensor, const int64_t *edges,
                                           const int64_t *offsets, tnio_error **err);
/* Makes the edge the next axis of the state. */
TNIO_API tnio_status tnio_network_add_output(tnio_network *self, int64_t edge, tnio_error **err);
/* For an edge with two ends. Weights S are a dense vector along the first end, or a matrix with the
 * network's symmetry whose legs meet the first end and the second. The nodes at these ends already
 * hold S^first and S^second, so the edge carries S^(1 - first - second). NULL removes them. */
TNIO_API tnio_status tnio_network_set_weights(tnio_network *self, int64_t edge,
                                              tnio_tensor *weights, double first, double second,
                                              tnio_error **err);
/* (real + i imaginary) * 2^exponent, as for tnio_chain_set_scaled_prefactor. */
TNIO_API tnio_status tnio_network_set_scaled_prefactor(tnio_network *self, double real,
                                                       double imaginary, int64_t exponent,
                                                       tnio_error **err);

/* The arrays that these lend are valid until the network changes. Any output may be NULL. */
TNIO_API tnio_symmetry *tnio_network_symmetry(const tnio_network *self);
TNIO_API int64_t tnio_network_num_translations(const tnio_network *self);
TNIO_API int64_t tnio_network_num_nodes(const tnio_network *self);
TNIO_API int64_t tnio_network_num_edges(const tnio_network *self);
TNIO_API int64_t tnio_network_num_outputs(const tnio_network *self);
TNIO_API const int64_t *tnio_network_outputs(const tnio_network *self);
TNIO_API tnio_tensor *tnio_network_node(const tnio_network *self, int64_t node);
TNIO_API const char *tnio_network_node_name(const tnio_network *self, int64_t node);
TNIO_API const char *tnio_network_edge_name(const tnio_network *self, int64_t edge);
/* These two give -1 for an unknown name. */
TNIO_API int64_t tnio_network_find_node(const tnio_network *self, const char *name);
TNIO_API int64_t tnio_network_find_edge(const tnio_network *self, const char *name);
/* As tnio_network_add_node takes them. NULL where that would be no integers. */
TNIO_API const int64_t *tnio_network_node_edges(const tnio_network *self, int64_t node);
TNIO_API const int64_t *tnio_network_node_offsets(const tnio_network *self, int64_t node);
/* Ordered by node, and then by axis. */
TNIO_API const tnio_end *tnio_network_ends(const tnio_network *self, int64_t edge, int64_t *count);
TNIO_API int32_t tnio_network_is_output(const tnio_network *self, int64_t edge);
TNIO_API tnio_tensor *tnio_network_weights(const tnio_network *self, int64_t edge, double *first,
                                           double *second);
/* As tnio_chain_scaled_prefactor. */
TNIO_API void tnio_network_scaled_prefactor(const tnio_network *self, double *real,
                                            double *imaginary, int64_t *exponent);
TNIO_API tnio_value *tnio_network_attributes(const tnio_network *self);
/* TNIO_ERR_MISMATCH, naming the edge, unless all ends can be contracted. Ends with other sectors
 * are matched by charge, and a charge that one of them lacks adds nothing. */
TNIO_API tnio_status tnio_network_check_edges(const tnio_network *self, tnio_error **err);

/* These two give the same state or operator, and move no numbers until they are read. `options`
 * gives the callbacks and "strict". The sites follow the outputs, and a node's first output is an
 * operator's. `kind` is TNIO_MPS, TNIO_MPO or 0 for either. TNIO_ERR_UNSUPPORTED says why a network
 * is no chain. */
TNIO_API tnio_status tnio_network_to_chain(const tnio_network *self, int32_t kind,
                                           const tnio_options *options, tnio_chain **out,
                                           tnio_error **err);
TNIO_API tnio_status tnio_chain_to_network(const tnio_chain *self, const tnio_options *options,
                                           tnio_network **out, tnio_error **err);

/* ---- Documents: objects by path -------------------------------------------------------------- */

/* A path is "/" or "/a/b"; the first slash may be left out. No object lies inside another, so one
 * at "/" (an unnamed one) is alone. Objects are numbered in the order of their paths. */
TNIO_API tnio_status tnio_document_new(tnio_context *ctx, tnio_document **out, tnio_error **err);
TNIO_API tnio_document *tnio_document_retain(tnio_document *self);
TNIO_API void tnio_document_free(tnio_document *self);

TNIO_API tnio_status tnio_document_add_tensor(tnio_document *self, const char *path,
                                              tnio_tensor *tensor, tnio_error **err);
TNIO_API tnio_status tnio_document_add_chain(tnio_document *self, const char *path,
                                             tnio_chain *chain, tnio_error **err);
TNIO_API tnio_status tnio_document_add_network(tnio_document *self, const char *path,
                                               tnio_network *network, tnio_error **err);
/* Object `index` of `other`, whatever its kind. The two documents then share it. */
TNIO_API tnio_status tnio_document_add_from(tnio_document *self, const char *path,
                                            const tnio_document *other, int64_t index,
                                            tnio_error **err);

TNIO_API tnio_context *tnio_document_context(const tnio_document *self);
TNIO_API tnio_value *tnio_document_attributes(const tnio_document *self);
/* What the objects and attributes stood for in a tree of results, such as a tuple or an integer key
 * (docs/formats/trees.md). It is a map that may be changed in place, and no number depends on it.
 */
TNIO_API tnio_value *tnio_document_types(const tnio_document *self);
/* The format that it was opened from, or NULL. This is not saved. */
TNIO_API const char *tnio_document_format(const tnio_document *self);
TNIO_API int64_t tnio_document_num_objects(const tnio_document *self);
TNIO_API const char *tnio_document_path(const tnio_document *self, int64_t index);
/* TNIO_TENSOR, TNIO_MPS, TNIO_MPO or TNIO_NETWORK. */
TNIO_API int32_t tnio_document_kind(const tnio_document *self, int64_t index);
TNIO_API tnio_symmetry *tnio_document_symmetry(const tnio_document *self, int64_t index);
/* Each call gives another tensor (borrowed) of an object of any kind, and at last NULL. `*cursor`
 * starts as 0. A chain or network gives its sites or nodes, then its weights. */
TNIO_API tnio_tensor *tnio_document_next_tensor(const tnio_document *self, int64_t index,
                                                int64_t *cursor);
/* Borrowed, and NULL if the object is of another kind. */
TNIO_API tnio_tensor *tnio_document_tensor_at(const tnio_document *self, int64_t index);
TNIO_API tnio_chain *tnio_document_chain_at(const tnio_document *self, int64_t index);
TNIO_API tnio_network *tnio_document_network_at(const tnio_document *self, int64_t index);
/* Whether the types say that the object is plain data, such as a measurement, which no conversion
 * reshapes and no expectation applies to. It is then a dense tensor of at most one block. */
TNIO_API int32_t tnio_document_is_array(const tnio_document *self, int64_t index);
/* `path` may be an object's second name in the types. NULL means the main object: the only MPS;
 * without any, the only network, or else MPO; else the only tensor that is more than an array; else
 * the only object. The error lists what the document does hold. */
TNIO_API tnio_status tnio_document_find(const tnio_document *self, const char *path, int64_t *index,
                                        tnio_error **err);
/* As tnio_document_find, for the object itself (borrowed). On failure these return NULL. */
TNIO_API tnio_tensor *tnio_document_tensor(const tnio_document *self, const char *path,
                                           tnio_error **err);
TNIO_API tnio_chain *tnio_document_chain(const tnio_document *self, const char *path,
                                         tnio_error **err);
TNIO_API tnio_network *tnio_document_network(const tnio_document *self, const char *path,
                                             tnio_error **err);

/* ---- Options --------------------------------------------------------------------------------- */

/* Text settings for one call (docs/reference/options.md), which refuses any that it does not know.
 * NULL always stands for the defaults. Callbacks run on the calling thread. */
TNIO_API tnio_status tnio_options_new(tnio_options **out, tnio_error **err);
/* The same settings and callbacks, to be changed on their own. */
TNIO_API tnio_status tnio_options_copy(const tnio_options *self, tnio_options **out,
                                       tnio_error **err);
TNIO_API void tnio_options_free(tnio_options *self);
TNIO_API tnio_status tnio_options_set(tnio_options *self, const char *key, const char *value,
                                      tnio_error **err);
/* Receives what a user could notice, such as a dropped name. `text` is safe to print. */
typedef void (*tnio_text_fn)(void *user, const char *text);
TNIO_API void tnio_options_on_note(tnio_options *self, tnio_text_fn callback, void *user);
/* Receives the bytes done so far. Returning non-zero cancels the call. */
typedef int32_t (*tnio_progress_fn)(void *user, int64_t done, int64_t total);
TNIO_API void tnio_options_on_progress(tnio_options *self, tnio_progress_fn callback, void *user);

/* ---- Saving and loading ---------------------------------------------------------------------- */

/* Atomic and durable: after a failure or a crash, a file at `path` is the old one or the new one,
 * whole. Devices and pipes are written directly. The format is the option "format", else the
 * suffix's, else the configured one, else cbor. Saves to one path take turns. Without the option
 * "overwrite", one that would destroy other data in the file gives TNIO_ERR_LOSSY. */
TNIO_API tnio_status tnio_save(const tnio_document *document, const char *path,
                               const tnio_options *options, tnio_error **err);
/* Reads structure only; numbers are read when asked for. The format is recognised by content. */
TNIO_API tnio_status tnio_open(tnio_context *ctx, const char *path, const tnio_options *options,
                               tnio_document **out, tnio_error **err);
/* tnio_open with the option "will_load", then tnio_document_load. */
TNIO_API tnio_status tnio_load(tnio_context *ctx, const char *path, const tnio_options *options,
                               tnio_document **out, tnio_error **err);

/* For a binding that has left out something of an open document, as `text` says. A save over that
 * file then needs the option "overwrite". */
TNIO_API tnio_status tnio_document_record_loss(const tnio_document *self, const char *text,
                                               tnio_error **err);

/* The next three take only the callbacks from `options`. The first two also take "threads", and
 * the last one its tolerances. */

/* Brings all numbers into memory, verified. The file is then no longer needed. */
TNIO_API tnio_status tnio_document_load(tnio_document *self, const tnio_options *options,
                                        tnio_error **err);
/* Reads every number and checks every checksum, keeping nothing. Needs no sector plugin. */
TNIO_API tnio_status tnio_document_verify(const tnio_document *self, const tnio_options *options,
                                          tnio_error **err);
/* Compares structure, attributes and bits. Each difference is counted and passed on as a note.
 * With the option "rtol" or "atol", floats agree if |a - b| <= atol + rtol * max(|a|, |b|),
 * whatever their scalar types and memory orders. */
TNIO_API tnio_status tnio_document_diff(const tnio_document *a, const tnio_document *b,
                                        const tnio_options *options, int64_t *count,
                                        tnio_error **err);

/* ---- Descriptors, pipes and memory ----------------------------------------------------------- */

/* `name` is for messages. A descriptor is duplicated and read from its position to its end. Memory
 * is lent, and must outlive whatever is opened from it and not yet loaded.
 *
 * A document opened from a pipe can be loaded, verified or saved in one pass, once. Any other
 * first use copies the pipe to a temporary file. */
TNIO_API tnio_status tnio_input_from_path(const char *path, tnio_input **out, tnio_error **err);
TNIO_API tnio_status tnio_input_from_fd(int32_t fd, const char *name, tnio_input **out,
                                        tnio_error **err);
TNIO_API tnio_status tnio_input_from_memory(const void *data, int64_t size, const char *name,
                                            tnio_input **out, tnio_error **err);
TNIO_API tnio_input *tnio_input_retain(tnio_input *self);
TNIO_API void tnio_input_free(tnio_input *self);
TNIO_API tnio_status tnio_open_from(tnio_context *ctx, tnio_input *input,
                                    const tnio_options *options, tnio_document **out,
                                    tnio_error **err);

/* An output takes one save. A descriptor is borrowed, and written at its position. */
TNIO_API tnio_status tnio_output_to_path(const char *path, tnio_output **out, tnio_error **err);
TNIO_API tnio_status tnio_output_to_fd(int32_t fd, const char *name, tnio_output **out,
                                       tnio_error **err);
TNIO_API tnio_status tnio_output_to_memory(tnio_output **out, tnio_error **err);
/* Removes whatever was written to a path and not committed. */
TNIO_API void tnio_output_free(tnio_output *self);
/* What was saved to memory (borrowed). */
TNIO_API const void *tnio_output_data(const tnio_output *self, int64_t *size);
TNIO_API tnio_status tnio_save_to(const tnio_document *document, tnio_output *output,
                                  const tnio_options *options, tnio_error **err);
/* A whole save of plain bytes, such as a picture or a report: atomic and durable, as tnio_save is.
 * It takes only the callbacks from `options`. */
TNIO_API tnio_status tnio_output_save_bytes(tnio_output *self, const void *data, int64_t size,
                                            const tnio_options *options, tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
