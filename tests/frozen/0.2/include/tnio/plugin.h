/* The plugin ABI, with the vtables of sector kinds, their coupling data and scalar types. A plugin
 * of those includes this header alone and links nothing of tnio's. Container formats are in
 * format.h.
 *
 * Growth. Every struct starts with its own size and only grows at its end. The core treats the
 * members that an older plugin lacks as zero, and zero always means the old behaviour.
 *
 * Lifetime and threads. Everything a plugin hands over is static; libraries are never unloaded.
 * Arguments are borrowed for the call. Callbacks must be reentrant, and never print or exit. */
#ifndef TNIO_PLUGIN_H
#define TNIO_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TNIO_ABI_MINOR 1

/* The members that every vtable, of any interface, starts with:
 *   interface  TNIO_SECTOR_INTERFACE, TNIO_SCALAR_INTERFACE, TNIO_FORMAT_INTERFACE or another
 *   id         what files and programs call it: letters, digits and ._- such as "acme.fibonacci".
 *              It fixes the conventions too, so a changed encoding or rule needs a new id
 *   alias      a second way to find it, which each interface defines, or NULL
 *   summary    one line for `tnio plugins` */
#define TNIO_VTABLE_HEAD                                                                           \
    uint32_t struct_size;                                                                          \
    uint32_t flags;                                                                                \
    const char *interface;                                                                         \
    const char *id;                                                                                \
    const char *alias;                                                                             \
    const char *summary

typedef struct tnio_vtable {
    TNIO_VTABLE_HEAD;
} tnio_vtable;

typedef struct tnio_plugin {
    uint32_t struct_size;
    uint32_t min_abi_minor; /* the oldest core that can serve it */
    const char *name;
    const char *version;
    const void *const *vtables; /* ends with NULL */
    const void *(*core)(void);  /* tnio_core_identity if it links libtnio, else NULL */
} tnio_plugin;

/* Defines the library's only export, which has the ABI's major version in its name. Compiled with
 * TNIO_STATIC_PLUGIN it is tnio_plugin_<name>_v1 instead, for tnio_context_add_plugin. */
#ifdef TNIO_STATIC_PLUGIN
#define TNIO_PLUGIN_ENTRY(name) tnio_plugin_##name##_v1
#else
#define TNIO_PLUGIN_ENTRY(name) tnio_plugin_v1
#endif
#ifdef __cplusplus
#define TNIO_PLUGIN_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define TNIO_PLUGIN_EXPORT __attribute__((visibility("default")))
#endif
#define TNIO_DEFINE_PLUGIN(name, version, core, ...)                                               \
    TNIO_PLUGIN_EXPORT const tnio_plugin *TNIO_PLUGIN_ENTRY(name)(void);                           \
    const tnio_plugin *TNIO_PLUGIN_ENTRY(name)(void) {                                             \
        static const void *const vtables[] = {__VA_ARGS__, NULL};                                  \
        static const tnio_plugin plugin = {                                                        \
            sizeof(tnio_plugin), TNIO_ABI_MINOR, #name, version, vtables, core};                   \
        return &plugin;                                                                            \
    }
/* TNIO_PLUGIN(fibonacci, "1.0", &kind) lists a plugin's vtables. */
#define TNIO_PLUGIN(name, version, ...) TNIO_DEFINE_PLUGIN(name, version, NULL, __VA_ARGS__)

/* ---- Sector kinds ---------------------------------------------------------------------------- */

#define TNIO_SECTOR_INTERFACE "tnio.sector/1"
#define TNIO_MAX_LABEL_WIDTH 1024

/* A reason that starts with this blames the plugin, and not the labels or the file that they came
 * from. The call fails with TNIO_ERR_PLUGIN, and a later one asks again. */
#define TNIO_PLUGIN_FAULT "its plugin failed: "

/* Takes one outcome of a fusion. The multiplicities of a label given twice add up. A non-zero
 * result means that the core's limit is reached: stop and return NULL. A long search should call it
 * now and then with multiplicity 0, for which any label will do, so that the limit applies. */
typedef int32_t (*tnio_outcome_fn)(void *sink, const int64_t *label, int64_t multiplicity);

/* A label is a fixed number of integers, and equal sectors have equal labels. Callbacks get the
 * kind's parameters first, and only labels that `validate` passed. Those that return text give
 * NULL for success, or a static reason. Outputs never overlap inputs.
 *
 * `alias` is the stem of the kind's name, to which the core adds the parameters: "Z" for "Z3". */
typedef struct tnio_sector_kind {
    TNIO_VTABLE_HEAD;
    int64_t num_params;
    /* The gauge fingerprints that a reader accepts unless it declares its own, ending with NULL.
     * NULL if the numbers depend on no convention. */
    const char *const *gauges;

    /* Required. */
    void (*dual)(const int64_t *params, const int64_t *label, int64_t *out);
    /* Exactly one of these: `add` makes the kind Abelian. */
    const char *(*add)(const int64_t *params, const int64_t *a, const int64_t *b, int64_t *out);
    const char *(*fuse)(const int64_t *params, const int64_t *a, const int64_t *b,
                        tnio_outcome_fn emit, void *sink);

    /* Checks the parameters and gives the width of a label. Default: 1. */
    const char *(*configure)(const int64_t *params, int64_t *width);
    /* Default: any integers are a label. */
    const char *(*validate)(const int64_t *params, const int64_t *label);
    /* Default: all zeros. */
    void (*unit)(const int64_t *params, int64_t *out);
    /* The order of sorted legs. Default: lexicographic. */
    int32_t (*compare)(const int64_t *params, const int64_t *a, const int64_t *b);
    /* The quantum dimension. Default: 1. */
    double (*dimension)(const int64_t *params, const int64_t *label);
    /* 1 for an odd sector. Setting this makes the kind fermionic. */
    int32_t (*parity)(const int64_t *params, const int64_t *label);
    /* As snprintf, and its inverse. The text has no commas outside brackets. Default: "3", or
     * "[1,0]" for a wider label. */
    int64_t (*print)(const int64_t *params, const int64_t *label, char *text, int64_t capacity);
    const char *(*parse)(const int64_t *params, const char *text, int64_t *out);

    /* For kinds that are made at run time, and share their callbacks. */
    void *state;
    /* Gives the static text of the gauge that a new symmetry has until it is given another. A
     * stored one that records none has "". Default: it has none. */
    const char *(*default_gauge)(const int64_t *params, const char **out);
    /* The static labels that the checks must try, and NULL after the last. Default: they search. */
    const int64_t *(*example)(const int64_t *params, int64_t index);
} tnio_sector_kind;

/* That `state`, from the `params` that a callback of the kind or of its coupling data was given. */
static inline void *tnio_sector_kind_state(const int64_t *params) {
    return (void *)(intptr_t)params[-1]; // NOLINT(performance-no-int-to-ptr)
}

/* ---- Coupling data: what the reduced numbers of a kind stand for ----------------------------- */

#define TNIO_COUPLING_INTERFACE "tnio.coupling/1"

enum { TNIO_COUPLING_COMPLEX = 1 }; /* a flag: some coefficients are not real */

/* A sector is a multiplet, whose members are numbered from 0 to its dimension less 1. */
typedef struct tnio_coefficient {
    int64_t a, b, c; /* a member of each sector */
    double real, imaginary;
} tnio_coefficient;

/* Takes one coefficient. A non-zero result means that the core gives up: stop and return NULL. */
typedef int32_t (*tnio_coefficient_fn)(void *sink, const tnio_coefficient *coefficient);

/* One charge of an Abelian subgroup. */
typedef struct tnio_charge {
    uint32_t struct_size;
    int32_t counts_fermions;
    const char *kind; /* Abelian and bosonic, with labels of one integer: "U1", "Z3" */
    const char *name; /* such as "Sz"; may be NULL */
    int64_t scale;    /* the label of one unit of that quantity: 2 for twice Sz. 0 means 1 */
} tnio_charge;

/* `alias` is the id of the sector kind that it serves. A kind may have several, for other gauges.
 * Callbacks get that kind's parameters, and return NULL or a static reason, such as "out of
 * memory".
 *
 * A fermionic kind that has one vouches that the plain product of a state's expanded sites is its
 * Jordan-Wigner amplitude. */
typedef struct tnio_coupling {
    TNIO_VTABLE_HEAD;
    /* The gauge fingerprints that it serves, ending with NULL. NULL only serves a kind that has no
     * `gauges`, and only its default gauge if it has one. */
    const char *const *gauges;

    /* Required unless the kind is Abelian. Emits, once each and in any order, the Clebsch-Gordan
     * coefficients <a, b | c> that are not zero. `copy` is below the multiplicity of c in a x b.
     * With the unit as a or b, they are the identity. */
    const char *(*coefficients)(const int64_t *params, const int64_t *a, const int64_t *b,
                                const int64_t *c, int64_t copy, tnio_coefficient_fn emit,
                                void *sink);

    /* Both or neither. Default: the subgroup is trivial. `charge` gives NULL after the last. */
    const tnio_charge *(*charge)(const int64_t *params, int64_t index);
    /* Fills `out` with the charges of each member in turn. */
    const char *(*weights)(const int64_t *params, const int64_t *label, int64_t *out);
} tnio_coupling;

/* ---- Scalar types ---------------------------------------------------------------------------- */

#define TNIO_SCALAR_INTERFACE "tnio.scalar/1"

enum { TNIO_SIGNED = 1, TNIO_UNSIGNED = 2, TNIO_REAL = 3, TNIO_COMPLEX = 4 };

/* Bytes that are all zero must mean zero. Arrays of the type may be unaligned.
 *
 * `alias` is NumPy's type code without a byte order, such as "f8". Formats store a type that has
 * none as raw bytes under its id. */
typedef struct tnio_scalar_type {
    TNIO_VTABLE_HEAD;
    int32_t size;
    int32_t swap_unit; /* the bytes that a change of byte order reverses together */
    int32_t number_class;
    /* These decide which casts are lossy. For one real component: */
    int32_t precision;    /* significant bits, without the sign: 53 for f64, 31 for i32 */
    int32_t min_exponent; /* the least magnitude is 2 to this power: -1074 for f64, 0 for i32 */
    int32_t max_exponent; /* magnitudes stay below 2 to this power: 1024 for f64, 31 for i32 */

    /* Required. Casts pass through (real, imaginary) pairs of doubles. They round to nearest, and
     * keep NaN payloads where those fit. A type that is not complex ignores imaginary parts.
     * `from_pairs` returns how many values lay outside the type's range. */
    void (*to_pairs)(const void *values, int64_t count, double *pairs);
    int64_t (*from_pairs)(const double *pairs, int64_t count, void *values);
    /* For integer types, so that casts among them are exact beyond 53 bits. Both return how many
     * values did not fit. */
    int64_t (*to_integers)(const void *values, int64_t count, int64_t *integers);
    int64_t (*from_integers)(const int64_t *integers, int64_t count, void *values);
} tnio_scalar_type;

#ifdef __cplusplus
}
#endif
#endif
