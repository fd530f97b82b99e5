/* YASTN's tensors and chains, apart from how HDF5 holds them (docs/formats/yastn.md). Nothing here
 * calls libhdf5, so all of it can be fuzzed. Handles that come back are the caller's. */
#pragma once

#include "support/support.h"

/* The options. A save records each in an attribute, under a name that no user would choose. */
#define YASTN_RECORD(option) "tnio_" option
#define YASTN_SYMMETRY "symmetry"
#define YASTN_SITE "site"
#define YASTN_SITE_CHARGES "site_charges"
/* An object's attribute that says, by option, what was only guessed, so that no save records it. */
#define YASTN_GUESSES "yastn_guesses"

/* The axes of a site. */
enum { YASTN_LEFT, YASTN_PHYSICAL, YASTN_RIGHT, YASTN_INPUT };

/* ---- symmetry.c ------------------------------------------------------------------------------ */

enum { YASTN_MAX_CHARGES = 8 };

typedef struct yastn_symmetry {
    int64_t width;
    int64_t moduli[YASTN_MAX_CHARGES]; /* 0 for U(1) */
} yastn_symmetry;

/* Those that YASTN has, the likelier first. */
enum { YASTN_NUM_SYMMETRIES = 7 };
extern const yastn_symmetry yastn_symmetries[YASTN_NUM_SYMMETRIES];

/* As YASTN spells it, such as "U1xU1xZ2". */
typedef struct yastn_name {
    char text[YASTN_MAX_CHARGES * 24];
} yastn_name;
yastn_name yastn_spell(const yastn_symmetry *self);
/* Takes YASTN's names and tnio's. */
tnio_status yastn_parse_symmetry(tnio_context *ctx, const char *text, yastn_symmetry *out,
                                 tnio_error **err);
tnio_status yastn_symmetry_of(const tnio_symmetry *symmetry, yastn_symmetry *out, tnio_error **err);
/* `fermionic` has a bit for each charge that counts fermions. */
tnio_status yastn_build_symmetry(tnio_context *ctx, const yastn_symmetry *self, uint32_t fermionic,
                                 tnio_symmetry **out, tnio_error **err);

static inline bool yastn_same_symmetry(const yastn_symmetry *a, const yastn_symmetry *b) {
    return a->width == b->width && compare_integers(a->moduli, b->moduli, a->width) == 0;
}

static inline int64_t yastn_reduce(int64_t charge, int64_t modulus) {
    return modulus == 0 ? charge : charge % modulus + (charge % modulus < 0 ? modulus : 0);
}

/* ---- space.c: the sectors of a leg ----------------------------------------------------------- */

typedef struct yastn_sector {
    int64_t label[YASTN_MAX_CHARGES]; /* padded with zeros */
    int64_t dim;
} yastn_sector;

/* A space is a buffer of sectors. */
static inline yastn_sector *yastn_sectors(const buffer *space) {
    return space->data;
}

static inline int64_t yastn_count(const buffer *space) {
    return BUFFER_COUNT(space, yastn_sector);
}

/* An array of buffers that owns them, such as a space for each axis. */
typedef struct yastn_buffers {
    buffer *items;
    int64_t count;
} yastn_buffers;

tnio_status yastn_allocate_buffers(yastn_buffers *self, int64_t count, tnio_error **err);
void yastn_buffers_clear(yastn_buffers *self);
#define SCOPED_BUFFERS(name) __attribute__((cleanup(yastn_buffers_clear))) yastn_buffers name = {0}

/* The bound keeps sums of charges from overflowing. */
static inline tnio_status yastn_check_charge(int64_t charge, tnio_error **err) {
    return charge >= -INT32_MAX && charge <= INT32_MAX
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_OVERFLOW, "the charge %" PRId64 " exceeds 32 bits", charge);
}

/* It checks the charges and the size. */
tnio_status yastn_add_sector(buffer *space, int64_t width, const int64_t *label, int64_t dim,
                             tnio_error **err);
/* Sorts it, and keeps each label once. Refuses a label with two sizes. */
tnio_status yastn_sort_space(buffer *space, tnio_error **err);
/* The sector's position in a sorted space, or -1. */
int64_t yastn_find_sector(const buffer *space, int64_t width, const int64_t *label);
tnio_status yastn_build_leg(tnio_symmetry *symmetry, int64_t signature, const buffer *space,
                            tnio_leg **out, tnio_error **err);

/* ---- sites.c: the sites for which YASTN has operators ---------------------------------------- */

enum { YASTN_MAX_STATES = 4 };

typedef struct yastn_site {
    const char *name; /* of the class in yastn.operators */
    const char *kind; /* of the basis */
    int64_t dim;
    yastn_symmetry symmetry;
    int64_t labels[YASTN_MAX_STATES][3]; /* of the states, in the standard order */
    uint32_t fermionic;                  /* a bit for each charge that counts fermions */
    bool has_commuting_species;
    const struct yastn_site *usual; /* with TeNPy's and ITensor's charges, if they are others */
} yastn_site;

/* For each class, the most symmetric first. Ends with a NULL name. */
extern const yastn_site yastn_sites[];
#define YASTN_SITE_NAMES "Spin12|Spin1|SpinlessFermions|SpinfulFermions|SpinfulFermions_tJ"

/* Fills the empty `space`. */
tnio_status yastn_site_space(const yastn_site *self, buffer *space, tnio_error **err);
/* Which state, in the standard order, each index of YASTN's own leg is. */
void yastn_site_states(const yastn_site *self, int64_t *numbers);
tnio_status yastn_set_basis(const yastn_site *self, const int64_t *numbers, tnio_leg *leg,
                            tnio_error **err);

/* ---- gather.c: a tensor whose blocks are parts of another's numbers -------------------------- */

typedef struct yastn_piece {
    int64_t start;     /* in numbers */
    int64_t right_dim; /* of a site's block, before any index is left out */
    bool is_negated;
} yastn_piece;

typedef struct yastn_gathering {
    buffer pieces; /* one for each block */
    /* For each index of a site's bond, its place in the stored sector. Empty if all are kept. */
    buffer left, right;
    bool is_diagonal; /* a piece holds only the diagonal of its block */
} yastn_gathering;

void yastn_gathering_clear(yastn_gathering *self);
#define SCOPED_GATHERING(name)                                                                     \
    __attribute__((cleanup(yastn_gathering_clear))) yastn_gathering name = {0}
/* Gives the row-major `tensor` a reader, which retains `source`. It empties `how`. */
tnio_status yastn_gather(yastn_gathering *how, tnio_tensor *source, tnio_tensor *tensor,
                         tnio_error **err);

/* ---- recharge.c ------------------------------------------------------------------------------ */

/* The same finite chain with the charges of `target`, no flux and a neutral right edge. Its sectors
 * keep their order and sizes. Every physical leg must have a basis of the target's size, and the
 * chain paired bonds and no weights. `exchanges` turns the signs of commuting species into those of
 * ordinary fermions, or back. TNIO_ERR_UNSUPPORTED if the blocks do not conserve those charges. */
tnio_status yastn_recharge(const tnio_chain *chain, const yastn_site *target, bool exchanges,
                           tnio_chain **out, tnio_error **err);

/* ---- tensor.c, history.c, chain.c: reading --------------------------------------------------- */

/* A tensor as a file has it. It owns all its members. */
typedef struct yastn_stored {
    int64_t rank, width, num_blocks;
    int64_t *signatures, *flux, *charges, *shapes; /* "s", "n", "ts" and "Ds" */
    bool is_diagonal;
    buffer histories;     /* the name in "hfs" */
    tnio_tensor *numbers; /* "matrix", with one leg */
    /* Once it is built: a tensor whose packed bytes are `numbers` as they lie, or NULL. */
    tnio_tensor *verbatim;
} yastn_stored;

void yastn_stored_clear(yastn_stored *self);

/* What lasts from one object of a file to the next. */
typedef struct yastn_reader {
    tnio_context *ctx;
    int64_t steps_left; /* of work, in proportion to the file's size */
    int64_t expanded;   /* bytes of the diagonal tensors so far */
} yastn_reader;

tnio_status yastn_spend(yastn_reader *self, int64_t steps, tnio_error **err);

/* How to read an object. A NULL text leaves that to a guess. */
typedef struct yastn_choices {
    const char *symmetry, *site;
    bool wants_usual_charges;
} yastn_choices;

/* The symmetries that an object's blocks allow, the likelier first: only that of `named`, if it is
 * given. It checks the tensors, so call it before anything else here. */
typedef struct yastn_readings {
    int64_t count;
    yastn_symmetry items[YASTN_NUM_SYMMETRIES];
} yastn_readings;
tnio_status yastn_find_readings(tnio_context *ctx, const yastn_stored *tensors, int64_t count,
                                const char *named, yastn_readings *out, tnio_error **err);
/* Says which symmetry was guessed, and which others fit. */
void yastn_describe_readings(const yastn_readings *self, int64_t chosen, buffer *out);

/* Puts what `choices` left open among an object's attributes. `site` is NULL for a tensor. */
tnio_status yastn_mark_guesses(const yastn_choices *choices, const yastn_symmetry *symmetry,
                               const char *site, tnio_value *attributes, tnio_error **err);

/* Fills the empty `space` with the sectors that the blocks have on an axis. */
tnio_status yastn_stored_space(const yastn_stored *self, int64_t axis, buffer *space,
                               tnio_error **err);
/* A block is left out if one of the sorted `spaces` lacks its sector. `how` has the indices that
 * bonds keep, and is emptied. `site` gives the physical legs a basis, and may be NULL. */
tnio_status yastn_build_tensor(yastn_stored *self, tnio_symmetry *symmetry, const buffer *spaces,
                               const yastn_site *site, yastn_gathering *how, tnio_tensor **out,
                               tnio_error **err);

/* One end of a bond. */
typedef struct yastn_end {
    const yastn_stored *site;
    int64_t axis;
    buffer *space; /* what the blocks have, and afterwards what both ends get */
    buffer *kept;  /* for yastn_gathering */
} yastn_end;

/* Whether a leg other than a site's bonds is a product or a sum of others. */
tnio_status yastn_has_fused_leg(tnio_context *ctx, const yastn_stored *self, bool is_site,
                                bool *out, tnio_error **err);
tnio_status yastn_join_ends(yastn_reader *reader, const yastn_symmetry *symmetry,
                            const yastn_end ends[2], tnio_error **err);

/* Both append what they had to guess to `guesses`. A chain has at least one site. */
tnio_status yastn_read_tensor(yastn_reader *reader, yastn_stored *stored,
                              const yastn_choices *choices, buffer *guesses, tnio_tensor **out,
                              tnio_error **err);
tnio_status yastn_read_chain(yastn_reader *reader, yastn_stored *sites, int64_t length,
                             int32_t kind, const yastn_choices *choices, buffer *guesses,
                             tnio_chain **out, tnio_error **err);
