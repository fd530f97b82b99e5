/* Container formats: their vtable, and the services that the core offers them. A format plugin
 * links libtnio, and builds and reads documents with the applications' API. The rules of tnio.h and
 * plugin.h apply here too.
 *
 * In callbacks `err` is never NULL. Give the cause alone: the core adds the name of the file and,
 * when numbers are read, the object. It also turns the TNIO_ERR_ARGUMENT of a model call that a
 * file's content provoked in `open` into TNIO_ERR_CORRUPT. */
#ifndef TNIO_FORMAT_H
#define TNIO_FORMAT_H

#include <tnio/plugin.h>
#include <tnio/tnio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TNIO_FORMAT_INTERFACE "tnio.format/1"

/* Differs between two copies of the library in one process. */
TNIO_API const void *tnio_core_identity(void);
/* As TNIO_PLUGIN, for a plugin that links libtnio. */
#define TNIO_LINKED_PLUGIN(name, version, ...)                                                     \
    TNIO_DEFINE_PLUGIN(name, version, tnio_core_identity, __VA_ARGS__)

/* One open or save: its options and callbacks. It lives only for that call, so readers of numbers
 * must not keep it. */
typedef struct tnio_job tnio_job;

/* ---- The vtable ------------------------------------------------------------------------------ */

enum {
    TNIO_ON_OPEN = 1,
    TNIO_ON_SAVE = 2,
    TNIO_KEEPS_TARGET = 4 /* given this option, a save keeps what else its target holds */
};

typedef struct tnio_option {
    uint32_t struct_size;
    uint32_t when; /* TNIO_ON_OPEN, TNIO_ON_SAVE or both; maybe with TNIO_KEEPS_TARGET */
    const char *name;
    const char *values;        /* "bool", "text", a range such as "0..9", or choices: "a|b" */
    const char *default_value; /* may be NULL */
    const char *help;
} tnio_option;

/* What a format can hold. A symmetry that it lacks is restricted where that is possible. Other
 * objects are refused, and other details dropped with a note. A format names each bit: one that
 * sets the highest, as UINT32_MAX does, gets only those up to TNIO_HOLDS_FERMION_COUNTS. */
enum {
    TNIO_HOLDS_TENSORS = 1 << 0,
    TNIO_HOLDS_MPS = 1 << 1,
    TNIO_HOLDS_MPO = 1 << 2,
    TNIO_HOLDS_INFINITE = 1 << 3,
    TNIO_HOLDS_MANY_OBJECTS = 1 << 4,
    TNIO_HOLDS_NON_ABELIAN = 1 << 5,
    TNIO_HOLDS_FERMIONIC = 1 << 6,
    TNIO_HOLDS_RAW_SITES = 1 << 7, /* sites of unusual rank, all legs TNIO_EXTRA, passed on as is */
    TNIO_HOLDS_DUAL_LEGS = 1 << 8, /* without it, a dual leg becomes its equivalent plain one */
    TNIO_HOLDS_PATHS = 1 << 9,
    TNIO_HOLDS_ATTRIBUTES = 1 << 10, /* the format itself notes those that it cannot keep */
    TNIO_HOLDS_LEG_NAMES = 1 << 11,
    TNIO_HOLDS_DISPLAY_NAMES = 1 << 12,
    TNIO_HOLDS_CHARGE_NAMES = 1 << 13,
    TNIO_HOLDS_FERMION_COUNTS = 1 << 14,
    TNIO_HOLDS_BASES = 1 << 15, /* of physical legs; the format notes those that it cannot keep */
    /* Without it, a prefactor that fits no double goes into the sites. */
    TNIO_HOLDS_SCALED_PREFACTOR = 1 << 16,
    /* Objects of tnio_document_is_array, which it gets as they are, whatever it needs of tensors.
     */
    TNIO_HOLDS_ARRAYS = 1 << 17,
    /* TNIO_NEEDS_SITE_AXES then puts a site's extra legs before its right one, and refuses none. */
    TNIO_HOLDS_EXTRA_LEGS = 1 << 18,
    /* Without it, a network that is a chain becomes one. Its nodes meet the needs of tensors, and
     * its edges those of bonds. */
    TNIO_HOLDS_NETWORKS = 1 << 19
};

/* The shape in which a format wants its objects. The core gets them there without changing the
 * state. It reads no site until the format asks for it, unless an extreme factor must go in.
 * This list is closed: any other habit of a format is a tnio_step of its own. */
enum {
    TNIO_NEEDS_ALL_BLOCKS = 1 << 0,     /* absent blocks are filled with zeros */
    TNIO_NEEDS_SORTED_SECTORS = 1 << 1, /* strictly ascending on every leg */
    TNIO_NEEDS_DENSE = 1 << 2,          /* trivial symmetry, each axis in its stored order */
    TNIO_NEEDS_NO_FLUX = 1 << 3, /* moved to a chain's left edge, or a tensor's new last leg */
    TNIO_NEEDS_ROW_MAJOR = 1 << 4,
    TNIO_NEEDS_COLUMN_MAJOR = 1 << 5,
    TNIO_NEEDS_ONE_SCALAR = 1 << 6,      /* for all the sites of a chain */
    TNIO_NEEDS_SITE_AXES = 1 << 7,       /* (left, physical, [physical in,] right), bonds padded */
    TNIO_NEEDS_SITE_DIRECTIONS = 1 << 8, /* (out, out, [in,] in) */
    TNIO_NEEDS_AGREEING_BONDS = 1 << 9,  /* refuses a chain whose bonds do not contract */
    TNIO_NEEDS_NO_WEIGHTS = 1 << 10,
    TNIO_NEEDS_NO_PREFACTOR = 1 << 11,
    TNIO_NEEDS_CLOSED_MPO = 1 << 12, /* no channels and no plus-h.c.: the product is the operator */
    TNIO_NEEDS_PAIRED_BONDS = 1 << 13,  /* a bond's ends: the same sectors, opposite directions */
    TNIO_NEEDS_NO_EDGES = 1 << 14,      /* no outer bonds: their charge goes into the end sites */
    TNIO_NEEDS_WHOLE_DENSE = 1 << 15,   /* a tensor without symmetry is exactly one block */
    TNIO_NEEDS_UNNAMED_SITES = 1 << 16, /* no names on the legs of a chain's sites */
    TNIO_NEEDS_LEFT_CHARGE = 1 << 17,   /* a state's charge is the label of a dual left edge */
    TNIO_NEEDS_NEUTRAL_LEFT = 1 << 18,  /* or else: a state's left edge has no charge */
    TNIO_NEEDS_TRUE_FORM = 1 << 19 /* a false canonical form is dropped; this one reads the sites */
};

typedef struct tnio_capabilities {
    uint32_t struct_size;
    uint32_t holds;
    uint32_t needs;
    /* Further TNIO_NEEDS_ bits that make the output ready to use. They are met when an object must
     * be reshaped anyway or comes straight from another library's format. Otherwise it is written
     * as it is, so that this format's own files come back unchanged. */
    uint32_t prefers;
    /* Scalar ids, ending with NULL; others are widened to the first that fits. NULL: any. */
    const char *const *scalars;
    /* Sector kinds, each an id, maybe with parameters: "tnio.zn(2)". Ends with NULL. NULL: any. */
    const char *const *kinds;
    /* The ids of steps (see tnio_step) for each chain, ending with NULL. May be NULL. */
    const char *const *steps;
    /* Optional. The order in which the format's library lists the states of a site's physical leg,
     * whose direction is final. It puts the index of every sector into `order`, and returns 1; or
     * returns 0 to leave the leg alone. Neighbours with one label are then merged. It is not asked
     * if the user gave the option "basis". */
    int32_t (*order_basis)(const tnio_job *job, const tnio_tensor *site, int64_t axis,
                           int64_t *order);
    /* Optional, in its place: the same state by state, as tnio_leg_find_basis tells them apart. It
     * is asked even with the option "basis". It puts every index of the leg into `order`, or leaves
     * order[0] at -1 to leave the leg alone. */
    tnio_status (*order_states)(tnio_job *job, const tnio_tensor *site, int64_t axis,
                                int64_t *order, tnio_error **err);
    /* Optional. The kind of basis, "spin" or "boson", that the format's options name for a chain's
     * sites, or NULL. It decides for a network whose charges could be either's. */
    const char *(*named_sites)(const tnio_job *job);
} tnio_capabilities;

enum {
    /* `open` uses only tnio_input_require, _read and _expect_size, and tensors lie in the order of
     * tnio_document_list_tensors, so a pipe is read in one pass. Otherwise it is spooled first. */
    TNIO_FORMAT_READS_PIPES = 1 << 0,
    /* `save` reads each tensor once, whole, in that order. */
    TNIO_FORMAT_WRITES_IN_ORDER = 1 << 1,
    TNIO_FORMAT_READS_DIRECTORIES = 1 << 2,
    TNIO_FORMAT_HAS_CHECKSUMS = 1 << 3,
    /* A file may hold other data beside the document. */
    TNIO_FORMAT_SHARES_FILES = 1 << 4,
    /* It uses a library that can crash or loop on a damaged file. Unless the option "isolate" is
     * false, a helper program loads the plugin to probe, open, list and read, and for a save that
     * keeps its target. Such a save writes through tnio_output_path. A format that the program
     * registers itself always runs in the program. */
    TNIO_FORMAT_MAY_CRASH = 1 << 5,
    /* A native format knows networks. Without it, a save of one is refused. */
    TNIO_FORMAT_HOLDS_NETWORKS = 1 << 6
};

enum { TNIO_BEFORE_FORK, TNIO_IN_PARENT, TNIO_IN_CHILD };

enum { TNIO_PROBE_NO = 0, TNIO_PROBE_FALLBACK = 25, TNIO_PROBE_LIKELY = 50, TNIO_PROBE_SURE = 100 };

/* What one of several writers of a file writes. The others may be threads or processes. */
typedef struct tnio_share {
    uint32_t struct_size;
    int32_t has_frame; /* whether it takes the bytes that belong to no tensor, such as a header */
    /* For each tensor of the document, in the order of tnio_document_list_tensors: one of the same
     * structure that has its numbers, or NULL to leave it to another writer. NULL: none. */
    const tnio_tensor *const *tensors;
    /* Takes parts that follow each other from `offset` in the file. Offsets only ascend. */
    tnio_status (*write)(void *user, int64_t offset, int64_t count, const void *const *parts,
                         const int64_t *sizes, tnio_error **err);
    void *user;
} tnio_share;

/* `alias` lists the format's suffixes, such as ".h5 .hdf5". The first format with an output's
 * suffix writes it. */
typedef struct tnio_format {
    TNIO_VTABLE_HEAD;
    /* Byte strings, one of which every input has: "offset:hex", such as "0:504b0304". An offset
     * such as "512*" also stands for its double, and so on. Ends with NULL. They let the core leave
     * the library unloaded. NULL: probe every input. */
    const char *const *signatures;
    const tnio_option *const *options; /* ends with NULL; may be NULL */
    /* NULL makes the format native: it holds any document, losslessly and deterministically. It
     * declares kinds of object beyond tensors and chains in `flags`. */
    const tnio_capabilities *capabilities;

    /* The highest confidence wins. NULL: a matching signature is TNIO_PROBE_SURE. A probe ignores
     * its errors; the core sees those of memory and I/O, and fails the open. */
    int32_t (*probe)(tnio_job *job, tnio_input *input);
    /* Adds the input's objects to the empty `document`, each tensor with a reader. It may leave out
     * those that the option "object" does not name. NULL for a format that only writes. */
    tnio_status (*open)(tnio_job *job, tnio_input *input, tnio_document *document,
                        tnio_error **err);
    /* `document` already fits the capabilities. The core commits `output` afterwards. Refuse before
     * the first write where possible, since a pipe cannot take bytes back. NULL: read only. */
    tnio_status (*save)(tnio_job *job, const tnio_document *document, tnio_output *output,
                        tnio_error **err);
    /* Optional, for a native format whose offsets follow from structure alone. Writes one share of
     * the bytes of `save`, reading no numbers of `document`, and gives the whole file's size. One
     * frame and each tensor once make up every byte. */
    tnio_status (*save_share)(tnio_job *job, const tnio_document *document, const tnio_share *share,
                              int64_t *size, tnio_error **err);
    /* Never called, as the core does not fork. */
    void (*around_fork)(int32_t stage);
    /* Optional, with TNIO_FORMAT_MAY_CRASH. Gives `tensor` a reader for the `location` that a
     * reader's `locate` gave in the helper. It runs in the program, so neither may use the library
     * that can crash, or trust the location. */
    tnio_status (*attach)(tnio_input *input, const tnio_value *location, tnio_tensor *tensor,
                          tnio_error **err);
    /* Optional. Puts a key into the map `names` for each part of `input` that is data in its own
     * right, parents first, with a value that tells its sort. A save is refused unless the new file
     * has each key with an equal value.
     * - With TNIO_FORMAT_SHARES_FILES, it is asked about any target that has a signature of this
     *   format, and then about the new file. A native document that fills its file has no parts.
     * - With TNIO_FORMAT_READS_DIRECTORIES, it is asked about a directory that this format is to
     *   replace. It lists what is not the format's own, or gives TNIO_ERR_FORMAT if nothing is. */
    tnio_status (*list_members)(tnio_job *job, tnio_input *input, tnio_value *names,
                                tnio_error **err);
} tnio_format;

/* ---- Steps of conversion that the core cannot take itself ----------------------------------- */

#define TNIO_STEP_INTERFACE "tnio.step/1"

enum {
    /* It replaces each matrix of weights that the state needs to the power -1 by its inverse. It
       changes nothing but weights, exponents and the prefactor. The core takes it unasked, before
       it absorbs such weights. */
    TNIO_STEP_INVERTS_WEIGHTS = 1 << 0,
    /* It gives a state with Abelian bosonic charges the symmetry that the option "symmetry" names.
       The core takes it for that option. */
    TNIO_STEP_IMPOSES_SYMMETRY = 1 << 1,
    /* It gives a finite state its Schmidt values, and can do so on reduced blocks. The core takes
       it before it restricts a symmetry, and again only if the state has lost them since. */
    TNIO_STEP_TAKES_MULTIPLETS = 1 << 2
};

/* A step gets a chain that meets the format's needs, and its result is made to meet them again. */
typedef struct tnio_step {
    TNIO_VTABLE_HEAD;
    /* Gives a chain that stands for the same state or operator, with the same attributes: `chain`
     * itself, retained, if there is nothing to do. */
    tnio_status (*apply)(tnio_job *job, tnio_chain *chain, tnio_chain **out, tnio_error **err);
} tnio_step;

/* A step can build on these lazy edits. The sites' numbers move only when the result is read. */

/* As tnio_document_fit, for a chain that belongs to no document. */
TNIO_API tnio_status tnio_chain_fit(const tnio_chain *self, const tnio_capabilities *capabilities,
                                    const tnio_options *options, tnio_chain **out,
                                    tnio_error **err);
/* The same blocks and numbers with other legs and flux, which must allow those blocks. A leg has
 * the dims of the one that it replaces, and a basis if that has one. It may turn only if the
 * charges are Abelian and bosonic. NULL `legs` keeps them all, while a NULL `flux` is the unit. */
TNIO_API tnio_status tnio_tensor_relabel(const tnio_tensor *self, tnio_leg *const *legs,
                                         const int64_t *flux, tnio_tensor **out, tnio_error **err);
/* The same state with the flux of all sites in site `center`. The bonds between the sites get new
 * labels, and point away from it. A flux that meets a missing bond stays there. The charges must be
 * Abelian and bosonic, and no weights may be matrices. */
TNIO_API tnio_status tnio_chain_gather_flux(const tnio_chain *self, int64_t center,
                                            tnio_chain **out, tnio_error **err);

/* ---- Another library's objects in memory, for bindings --------------------------------------- */

#define TNIO_PEER_INTERFACE "tnio.peer/1"

/* What a format is to a library's files. Each callback gets a document of one object, and adds one
 * to the empty `out`. On the library's side, the document's attributes say what the model has no
 * field for, and the numbers are in the library's own convention: such a document is not saved. */
typedef struct tnio_peer {
    TNIO_VTABLE_HEAD;
    /* Those of a save are for an export, and those of an open for an import. May be NULL. */
    const tnio_option *const *options;
    const tnio_capabilities *capabilities;
    tnio_status (*export_object)(tnio_job *job, const tnio_document *fitted, tnio_document *out,
                                 tnio_error **err);
    /* It may complete the attributes of `given` in place. */
    tnio_status (*import_object)(tnio_job *job, const tnio_document *given, tnio_document *out,
                                 tnio_error **err);
} tnio_peer;

/* Object `index`, as the peer with this id holds it. The options are the peer's, and those
 * of tnio_document_fit. The result shares what needs no change. */
TNIO_API tnio_status tnio_document_export(const tnio_document *self, int64_t index,
                                          const char *peer, const tnio_options *options,
                                          tnio_document **out, tnio_error **err);
/* The way back, for a document of one object. The call needs that object to itself. */
TNIO_API tnio_status tnio_document_import(tnio_document *self, const char *peer,
                                          const tnio_options *options, tnio_document **out,
                                          tnio_error **err);

/* ---- Coupling data of a whole symmetry --------------------------------------------------------
 */

/* Joins the coupling data (plugin.h) of a symmetry's kinds. In a product, the last kind runs
 * fastest in members and in copies. It keeps every result, and lends it for as long as it lives.
 * Several threads may use one. */
typedef struct tnio_coupler tnio_coupler;

/* TNIO_ERR_GAUGE if no plugin serves a kind's gauge, and TNIO_ERR_UNSUPPORTED if none serves the
 * kind. An Abelian bosonic kind needs none. */
TNIO_API tnio_status tnio_coupler_new(tnio_symmetry *symmetry, tnio_coupler **out,
                                      tnio_error **err);
TNIO_API tnio_coupler *tnio_coupler_retain(tnio_coupler *self);
TNIO_API void tnio_coupler_free(tnio_coupler *self);
TNIO_API int32_t tnio_coupler_is_complex(const tnio_coupler *self);
/* The Abelian bosonic subgroup (borrowed): a flat product of each kind's charges in turn. A kind
 * that is Abelian and bosonic is its own. A charge "Sz" with the scale 2 is named "2*Sz". */
TNIO_API tnio_symmetry *tnio_coupler_subgroup(const tnio_coupler *self);
/* A label of the subgroup for each of the `*count` members of a sector. That is at most 2^20. */
TNIO_API tnio_status tnio_coupler_weights(tnio_coupler *self, const int64_t *label, int64_t *count,
                                          const int64_t **out, tnio_error **err);
/* A label of the subgroup as the option "member" takes it, such as "Sz=-1/2": only the charges of
 * the non-Abelian kinds. */
TNIO_API tnio_status tnio_coupler_print_member(const tnio_coupler *self, const int64_t *weight,
                                               char **out, tnio_error **err);
/* Sorted by the member of a, then b, then c. */
TNIO_API tnio_status tnio_coupler_coefficients(tnio_coupler *self, const int64_t *a,
                                               const int64_t *b, const int64_t *c, int64_t copy,
                                               int64_t *count, const tnio_coefficient **out,
                                               tnio_error **err);

/* ---- Attributes that hold another library's own description --------------------------------- */

#define TNIO_ATTRIBUTE_INTERFACE "tnio.attribute/1"

/* `id` is the attribute's key. Its value comes from a file, and may be anything. */
typedef struct tnio_attribute {
    TNIO_VTABLE_HEAD;
    /* For the attribute of a physical leg or of its site. Leaves `*out` NULL if it names no basis.
     * May be NULL. */
    tnio_status (*basis)(const tnio_value *value, const tnio_leg *leg, tnio_basis **out,
                         tnio_error **err);
    /* Whether it holds only what the basis says too, or what no one would miss. */
    int32_t (*is_routine)(const tnio_value *value);
    /* The one key of its map that stays true when charges or the order of states change, or NULL.
     */
    const char *lasting_key;
} tnio_attribute;

/* Whether to lose these attributes is worth a note. The key `kept` does not count; it may be NULL.
 */
TNIO_API int32_t tnio_attributes_matter(tnio_context *ctx, const tnio_value *attributes,
                                        const char *kept);

/* ---- Jobs, errors and look-ups --------------------------------------------------------------- */

/* A job for work of your own, which reports through the callbacks of `options` and takes only
 * "strict", "threads", "may_change" and "member" from its settings. `ctx` and `options` must
 * outlive it. `total` is the bytes of work. tnio_job_free does nothing to a job that a callback was
 * lent. */
TNIO_API tnio_status tnio_job_new(tnio_context *ctx, const tnio_options *options, int64_t total,
                                  tnio_job **out, tnio_error **err);
TNIO_API void tnio_job_free(tnio_job *self);

TNIO_API tnio_context *tnio_job_context(const tnio_job *job);
/* The checked value of an option, else its default, else NULL. A bool is "true" or "false", a
 * choice is spelled as declared, and "object" is a full path. "gauge." and a sector kind's id gives
 * the gauge that an option or the configuration declares. */
TNIO_API const char *tnio_job_option(const tnio_job *job, const char *name);
/* Reports something lost or changed. Under "strict" that is TNIO_ERR_LOSSY. */
TNIO_API tnio_status tnio_job_note(tnio_job *job, const char *text, tnio_error **err);
/* Reports something worth knowing that loses nothing, so "strict" lets it pass. */
TNIO_API void tnio_job_advise(tnio_job *job, const char *text);
/* Adds to the total, for work that is found along the way. */
TNIO_API void tnio_job_expect(tnio_job *job, int64_t size);
/* Counts bytes as done, and fails if the user cancels. tnio_output_write does this by itself. */
TNIO_API tnio_status tnio_job_advance(tnio_job *job, int64_t size, tnio_error **err);

/* Lets the probes and the `open` of one input share work, in a helper too. The job takes `state`
 * over. It keeps one at a time, and releases it at its end or at the next such call. */
TNIO_API void tnio_job_keep(tnio_job *job, void *state, void (*release)(void *state));
/* That state (borrowed) if it was given with this `release`, else NULL. */
TNIO_API void *tnio_job_kept(const tnio_job *job, void (*release)(void *state));

/* Puts "`place`: " before the message of `*err`, if it is set, and returns its status. */
TNIO_API tnio_status tnio_error_prefix(tnio_error **err, const char *place);
/* TNIO_ERR_IO (or _NOT_FOUND, or _MEMORY) with the message "`action`: <strerror>". */
TNIO_API tnio_status tnio_error_set_errno(tnio_error **err, int32_t number, const char *action);

/* Finds a vtable of any interface by id, else by alias, loading its library if need be. It lives as
 * long as the context. */
TNIO_API tnio_status tnio_context_find(tnio_context *ctx, const char *interface, const char *name,
                                       const void **vtable, tnio_error **err);

/* NULL if its plugin is missing. */
TNIO_API const tnio_scalar_type *tnio_tensor_scalar_type(const tnio_tensor *self);
/* Fails with TNIO_ERR_OVERFLOW if a value is outside the range of `to`. */
TNIO_API tnio_status tnio_scalar_cast(const tnio_scalar_type *from, const void *source,
                                      const tnio_scalar_type *to, void *target, int64_t count,
                                      tnio_error **err);

/* ---- Threads --------------------------------------------------------------------------------- */

/* A queue of tasks for the threads that the option "threads" allows. It belongs to the thread that
 * made it, which works too, and ends its queues in reverse order. A task may have its own queue,
 * and all of them share the same threads. Hold no lock that a task takes. */
typedef struct tnio_tasks tnio_tasks;

/* Each callback may be NULL. */
typedef struct tnio_task {
    uint32_t struct_size;
    /* On any thread, so it must not use the job or the output. */
    tnio_status (*work)(void *state, tnio_error **err);
    /* These two run on the queue's thread, in the order of the tasks. `finish` is left out from the
     * first failure on. */
    tnio_status (*finish)(void *state, tnio_error **err);
    void (*release)(void *state);
} tnio_task;

/* A NULL `job`, as in a reader, stands for that of the call under way, or else for the defaults. */
TNIO_API tnio_status tnio_tasks_new(tnio_job *job, tnio_tasks **out, tnio_error **err);
/* `task` is static. Takes `state` over, even if this call fails or `*err` is set. `size` is the
 * bytes that it works on: a queue with less than 4 MiB starts no thread. It keeps at most two tasks
 * for each thread, so this may finish earlier ones, and fail with their error. */
TNIO_API tnio_status tnio_tasks_add(tnio_tasks *self, const tnio_task *task, void *state,
                                    int64_t size, tnio_error **err);
/* Finishes the tasks so far. */
TNIO_API tnio_status tnio_tasks_wait(tnio_tasks *self, tnio_error **err);
/* Finishes the tasks and frees the queue, which may be NULL. Call it even if `*err` is set. The
 * error is that of the first task that failed, else the one that was set, as with one thread. */
TNIO_API tnio_status tnio_tasks_end(tnio_tasks *self, tnio_error **err);

/* ---- Input ----------------------------------------------------------------------------------- */

/* -1 for a directory, and for a pipe that has not been spooled. */
TNIO_API int64_t tnio_input_size(const tnio_input *self);
/* TNIO_ERR_TRUNCATED unless there are at least `size` bytes. A pipe keeps them in memory. Call it
 * before allocating for a length that the input claims. */
TNIO_API tnio_status tnio_input_require(tnio_input *self, int64_t size, tnio_error **err);
/* Refuses an input of any other size: a file now, a pipe when its end is reached. */
TNIO_API tnio_status tnio_input_expect_size(tnio_input *self, int64_t size, tnio_error **err);
/* Reads exactly `size` bytes. Safe from many threads. A pipe in its one pass only goes forward.
 * Before that pass, as in `open`, reading past what tnio_input_require covered spools it. */
TNIO_API tnio_status tnio_input_read(tnio_input *self, int64_t offset, void *data, int64_t size,
                                     tnio_error **err);
/* A read-only view that lives as long as the input: a mapping, or a copy if the system refuses one.
 * Each call checks that the file still has the range. It is for tnio_reader.map: whatever copies or
 * parses should read, which no later truncation can turn into SIGBUS. */
TNIO_API tnio_status tnio_input_map(tnio_input *self, int64_t offset, int64_t size,
                                    const void **data, tnio_error **err);
/* A path (borrowed) to these bytes, for libraries that open files by name. An input that has none
 * is copied to a temporary file, which lives as long as the input. */
TNIO_API tnio_status tnio_input_path(tnio_input *self, const char **path, tnio_error **err);

TNIO_API int32_t tnio_input_is_directory(const tnio_input *self);
/* A sorted list of a directory's entries, hidden ones too. */
TNIO_API tnio_status tnio_input_list(tnio_input *self, tnio_value **out, tnio_error **err);
/* Opens a regular file in a directory. It holds a descriptor, so free it soon. */
TNIO_API tnio_status tnio_input_member(tnio_input *self, const char *name, tnio_input **out,
                                       tnio_error **err);

/* ---- Output ---------------------------------------------------------------------------------- */

/* A save uses an output in one of three ways: it writes bytes, adds members, or takes a path. */

/* Announces the total size before the first write. This is faster, and finds a full disk early.
 * After tnio_output_path it enlarges that file, whose writer must cut it to its size in the end. */
TNIO_API tnio_status tnio_output_reserve(tnio_output *self, int64_t size, tnio_error **err);
/* Small writes are buffered; most of a large one goes to the system in one gathered call. */
TNIO_API tnio_status tnio_output_write(tnio_output *self, const void *data, int64_t size,
                                       tnio_error **err);
TNIO_API tnio_status tnio_output_write_parts(tnio_output *self, int64_t count,
                                             const void *const *parts, const int64_t *sizes,
                                             tnio_error **err);
TNIO_API int64_t tnio_output_position(const tnio_output *self);
/* Makes the output a directory and starts a file in it. `*member` is borrowed, and valid until the
 * next member is started. Only an output to a path can do this. */
TNIO_API tnio_status tnio_output_member(tnio_output *self, const char *name, tnio_output **member,
                                        tnio_error **err);
/* An empty temporary file for a library that writes by name, and a descriptor of it (both
 * borrowed). Write it in place, without replacing it, and close it before `save` returns. */
TNIO_API tnio_status tnio_output_path(tnio_output *self, const char **path, int32_t *fd,
                                      tnio_error **err);
/* The path that the commit will replace, which may not exist yet. NULL for other outputs. */
TNIO_API const char *tnio_output_target(const tnio_output *self);

/* ---- Numbers --------------------------------------------------------------------------------- */

enum {
    TNIO_READER_LITTLE_ENDIAN = 1 << 0, /* it gives little-endian bytes, whatever the host */
    TNIO_READER_WHOLE = 1 << 1,         /* `read` is only asked for the whole tensor */
    TNIO_READER_LOADS_WHOLE = 1 << 2,   /* a load asks for it whole, since parts cost more */
    /* `locate` waits for the first read or view of this tensor, or of one shortly before it. */
    TNIO_READER_LOCATES_SLOWLY = 1 << 3,
    /* Reads gain from running at once, so tnio's own threads share them, in any order. */
    TNIO_READER_THREADED = 1 << 4
};

/* Reads a tensor's numbers on demand, verifying what it reads. It has `read` or `read_block`.
 * Callbacks may run on several threads at once, and after the document is freed. */
typedef struct tnio_reader {
    uint32_t struct_size;
    uint32_t flags;
    /* A range of the packed bytes, of whole elements and never empty. */
    tnio_status (*read)(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                        void *data, tnio_error **err);
    tnio_status (*read_block)(void *state, const tnio_tensor *tensor, int64_t block, int64_t size,
                              void *data, tnio_error **err);
    /* Optional: a pointer to one block or to all packed bytes that lives as long as `state`. It
     * gives TNIO_ERR_UNSUPPORTED where the bytes do not lie that way. */
    tnio_status (*map)(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                       int32_t verify, const void **data, tnio_error **err);
    void (*release)(void *state);
    /* Optional: says where the numbers lie, for tnio_format.attach. If it fails or leaves the
     * location null, they are copied from the helper. */
    tnio_status (*locate)(void *state, const tnio_tensor *tensor, tnio_value *location,
                          tnio_error **err);
} tnio_reader;

/* `reader` is static. Takes `state` over, and releases it even if this call fails or `*err` is set.
 * A tensor whose plugins are missing has no blocks, so only `read` can serve it. */
TNIO_API tnio_status tnio_tensor_set_reader(tnio_tensor *self, const tnio_reader *reader,
                                            void *state, tnio_error **err);

/* Passes the packed bytes, little-endian, to `consume` in batches that stay in the processor's
 * cache. Parts point into the caller's blocks where they can, and are valid during the callback. */
typedef tnio_status (*tnio_consume_fn)(void *user, int64_t count, const void *const *parts,
                                       const int64_t *sizes, tnio_error **err);
TNIO_API tnio_status tnio_tensor_stream(const tnio_tensor *self, tnio_consume_fn consume,
                                        void *user, tnio_error **err);
/* The same tensor with its numbers in memory, for tnio_tensor_view_block in any order. `self` is
 * not changed, and nothing is copied if it is in memory already. */
TNIO_API tnio_status tnio_tensor_fetch(const tnio_tensor *self, tnio_tensor **out,
                                       tnio_error **err);
/* Whether it maps its axis `bond` (-1: a missing one) isometrically to the rest, as far as its type
 * can tell with one generic vector. Its charges must be Abelian and bosonic. */
TNIO_API tnio_status tnio_tensor_test_isometry(const tnio_tensor *tensor, int64_t bond,
                                               int32_t *out, tnio_error **err);
/* Copies a block into the other memory order. `order` is that of `source`. */
TNIO_API void tnio_block_reorder(int64_t rank, const int64_t *shape, int64_t scalar_size,
                                 int32_t order, const void *source, void *target);

/* Counts the blocks and elements that tnio_tensor_new would give, without building them. Compare
 * these with the bytes that a file really has first. */
TNIO_API tnio_status tnio_tensor_measure(tnio_symmetry *symmetry, int64_t rank,
                                         tnio_leg *const *legs, const int64_t *flux,
                                         int64_t *num_blocks, int64_t *num_elements,
                                         tnio_error **err);

/* ---- Extents: numbers with checksums, written on several threads ----------------------------- */

/* A format whose offsets follow from the structure lists what goes where, in the order of the file.
 * The core reads, hashes and writes each piece while it is in a processor's cache. */
typedef struct tnio_extents tnio_extents;

typedef struct tnio_extent {
    uint32_t struct_size;
    const tnio_tensor *tensor; /* may be NULL if `size` is 0 */
    int64_t offset, size;      /* whole elements of its packed bytes, written little-endian */
    int64_t position;          /* of those in the file */
    const void *head;          /* goes right before them */
    int64_t head_size;
    int64_t chunk_size; /* the bytes that one checksum covers, up to 1 MiB */
    /* Where the checksums go, as little-endian 64-bit words. 0: nowhere. */
    int64_t checksums_position;
    uint64_t tag; /* the format's own */
} tnio_extent;

/* Both callbacks may run on several threads at once. They get a copy of the extent. */
typedef struct tnio_extent_hasher {
    uint32_t struct_size;
    /* The parts make up the extent's chunk with this number. */
    tnio_status (*hash)(const tnio_extent *extent, int64_t chunk, int64_t count,
                        const void *const *parts, const int64_t *sizes, uint64_t *out,
                        tnio_error **err);
    /* Optional. Completes the copy of an extent's head before it is written. */
    void (*seal)(void *user, const tnio_extent *extent, const uint64_t *checksums, void *head);
    void *user;
} tnio_extent_hasher;

/* Until the end, write nothing else to an output of bytes, and leave it no gaps. After
 * tnio_output_path, the extents go into that file, and nothing else may write over them. They are a
 * queue of tasks, and follow its rules. */
TNIO_API tnio_status tnio_extents_new(tnio_output *output, const tnio_extent_hasher *checksum,
                                      tnio_extents **out, tnio_error **err);
/* The same for tnio_format.save_share, on one thread. */
TNIO_API tnio_status tnio_extents_new_shared(const tnio_share *share,
                                             const tnio_extent_hasher *checksum, tnio_extents **out,
                                             tnio_error **err);
/* Copies the extent and its head. The extents of one tensor should follow its order. */
TNIO_API tnio_status tnio_extents_add(tnio_extents *self, const tnio_extent *extent,
                                      tnio_error **err);
/* Writes the rest and frees `self`, which may be NULL. Call it even if `*err` is set. */
TNIO_API tnio_status tnio_extents_end(tnio_extents *self, tnio_error **err);

/* ---- Whole documents ------------------------------------------------------------------------- */

/* Every tensor (borrowed), object by object: a chain's sites, then weights. tnio_free `*out`. */
TNIO_API tnio_status tnio_document_list_tensors(const tnio_document *self, tnio_tensor ***out,
                                                int64_t *count, tnio_error **err);

/* Everything but the numbers, in the canonical form that all native formats store
 * (docs/formats/description.md). A format may add keys to the root, and leaves the others alone. */
TNIO_API tnio_status tnio_document_describe(const tnio_document *self, tnio_value **out,
                                            tnio_error **err);
/* Called with what the description claims for each tensor, in the order of the list above, before
 * anything is allocated for it. It refuses claims that the input is too small to hold. */
typedef tnio_status (*tnio_admit_fn)(void *user, int64_t size, int64_t num_blocks,
                                     tnio_error **err);
/* The inverse: fills an empty document with tensors that have no numbers yet. `admit` is NULL for a
 * description that can be trusted. */
TNIO_API tnio_status tnio_document_restore(tnio_document *self, const tnio_value *description,
                                           tnio_admit_fn admit, void *user, tnio_error **err);

/* A document that fits `capabilities`, as a save would hand to a format with them. It shares what
 * needs no change. Options are those of a save that reshape: "strict", "lossy", "scalar", "order".
 * With NULL `capabilities`, the option "format" names a format to fit, and adds its options. */
TNIO_API tnio_status tnio_document_fit(const tnio_document *self,
                                       const tnio_capabilities *capabilities,
                                       const tnio_options *options, tnio_document **out,
                                       tnio_error **err);

#ifdef __cplusplus
}
#endif
#endif
