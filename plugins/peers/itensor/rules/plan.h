/* What an object is to ITensor: its indices, charges, limits and signs. A plan gives the notes and
 * refusals, and moves no numbers. */
#pragma once

#include "plugins/peers/itensor/rules/identity.h"
#include "plugins/peers/itensor/rules/signs.h"

/* A QN has four slots and an index four tags. C++ counts a name's bytes, Julia its characters. */
enum { QN_SLOTS = 4, MAX_TAGS = 4, CPP_NAME_LIMIT = 7, JULIA_NAME_LIMIT = 16 };
/* Julia's characters have 16 bits, which UTF-8 spells in up to three bytes. */
enum { JULIA_LAST_CHARACTER = 0xFFFF, MAX_QN_NAME_SIZE = 3 * JULIA_NAME_LIMIT };

typedef enum itensor_reader { FOR_JULIA, FOR_CPP } itensor_reader;

typedef struct itensor_slot {
    char name[MAX_QN_NAME_SIZE + 1];
    int64_t modulus;
    int64_t kind; /* its place in a label */
} itensor_slot;

typedef struct itensor_identity {
    uint64_t id;
    int64_t plev, dir;
    buffer tags;
} itensor_identity;

typedef struct itensor_part {
    const tnio_tensor *tensor;           /* as it is written */
    char site_tag[JULIA_NAME_LIMIT + 1]; /* may be empty */
    itensor_identity *identities;
} itensor_part;

/* ITensor's llim and rlim: left isometries lie before `left_end`, and right ones from
 * `right_start`. */
typedef struct itensor_limits {
    int64_t left_end, right_start;
} itensor_limits;

typedef struct itensor_plan {
    tnio_job *job;
    itensor_reader reader;
    const char *path;
    tnio_chain *chain; /* as it is written (retained); NULL for a lone tensor */
    const tnio_symmetry *symmetry;
    int64_t num_parts;
    itensor_part *parts;
    itensor_limits limits;                       /* a claim, until the numbers are read */
    bool keeps_sites, keeps_bonds, keeps_extras; /* the identities that these legs came with */
    /* What the site types call each kind, or NULL. */
    struct {
        const char *name;
        bool counts_fermions;
    } customs[QN_SLOTS];
    int64_t num_slots;
    itensor_slot slots[QN_SLOTS]; /* sorted by name */
    bool has_new_fermion_sites;   /* by their basis, whatever the charges count */
    bool has_fermions, has_automatic_signs;
    bool is_julia_only; /* C++ would get it wrong, so it must not load there */
} itensor_plan;

/* Each file below uses only those before it. */

/* ---- plan.c ---------------------------------------------------------------------------------- */

/* Starts the zeroed `out`, which borrows from the document. Clear it after a failure too. */
tnio_status itensor_plan_begin(tnio_job *job, const tnio_document *document, int64_t index,
                               itensor_plan *out, tnio_error **err);
void itensor_plan_clear(itensor_plan *self);
/* Takes over an edited form of the plan's chain, to write that instead. */
void itensor_plan_use(itensor_plan *self, tnio_chain *edited);
/* A note about the object, or advice if `err` is NULL. */
tnio_status itensor_tell(const itensor_plan *self, tnio_error **err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- center.c -------------------------------------------------------------------------------- */

/* Sets a chain's `limits`, and gathers its flux at the centre unless it keeps its bonds. */
tnio_status itensor_plan_center(itensor_plan *self, tnio_error **err);
/* Cuts `limits` back to the sites whose bonds point away from the centre. */
void itensor_require_outward_bonds(itensor_plan *self);
/* Widens `claim` if site `index`, whose numbers `loaded` has, is not the isometry that it says. */
tnio_status itensor_test_limits(const tnio_chain *chain, int64_t index, const tnio_tensor *loaded,
                                itensor_limits *claim, tnio_error **err);
bool itensor_has_flux(const tnio_tensor *tensor);

/* ---- slots.c --------------------------------------------------------------------------------- */

/* 1 for U(1). */
int64_t itensor_order_of(const tnio_symmetry *kind);
bool itensor_suits_cpp_name(uint32_t character);
tnio_status itensor_plan_slots(itensor_plan *self, tnio_error **err);

/* ---- identities.c ---------------------------------------------------------------------------- */

/* Whether a leg has ITensor's id, tags and prime level, and still the sectors that they meant. */
bool itensor_has_identity(const tnio_leg *leg);
bool itensor_same_space(const tnio_leg *a, const tnio_leg *b);
/* Takes over the identities that still describe the object, and says which in `keeps_`. */
tnio_status itensor_keep_identities(itensor_plan *self, tnio_error **err);
/* Makes the others, once site types and slots are settled. */
tnio_status itensor_make_identities(itensor_plan *self, tnio_error **err);

/* ---- site_types.c ---------------------------------------------------------------------------- */

bool itensor_names_site_type(const tnio_job *job);
const char *itensor_named_sites(const tnio_job *job);
tnio_status itensor_order_states(tnio_job *job, const tnio_tensor *site, int64_t axis,
                                 int64_t *order, tnio_error **err);
/* Sets the parts' `site_tag` and the plan's `customs`. */
tnio_status itensor_plan_site_types(itensor_plan *self, tnio_error **err);

/* ---- readers.c ------------------------------------------------------------------------------- */

bool itensor_is_single_precision(const tnio_tensor *tensor);
/* Sets `is_julia_only`, once all else is planned. */
tnio_status itensor_plan_readers(itensor_plan *self, tnio_error **err);

/* ---- decide.c -------------------------------------------------------------------------------- */

/* Makes all of these decisions, in their order, for a plan that has begun. */
tnio_status itensor_decide(itensor_plan *self, tnio_error **err);

/* ---- What a format or a library declares ----------------------------------------------------- */

extern const tnio_option itensor_signs_option, itensor_site_type_option;

/* The members of tnio_capabilities, but for the scalar types. */
#define ITENSOR_CAPABILITIES                                                                       \
    .struct_size = sizeof(tnio_capabilities),                                                      \
    .holds = TNIO_HOLDS_TENSORS | TNIO_HOLDS_MPS | TNIO_HOLDS_MPO | TNIO_HOLDS_MANY_OBJECTS |      \
             TNIO_HOLDS_PATHS | TNIO_HOLDS_ATTRIBUTES | TNIO_HOLDS_CHARGE_NAMES |                  \
             TNIO_HOLDS_FERMION_COUNTS | TNIO_HOLDS_BASES | TNIO_HOLDS_ARRAYS,                     \
    .needs = TNIO_NEEDS_COLUMN_MAJOR | TNIO_NEEDS_AGREEING_BONDS | TNIO_NEEDS_PAIRED_BONDS |       \
             TNIO_NEEDS_NO_EDGES | TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR |               \
             TNIO_NEEDS_CLOSED_MPO | TNIO_NEEDS_WHOLE_DENSE,                                       \
    .prefers = TNIO_NEEDS_SITE_DIRECTIONS,                                                         \
    .kinds = (const char *const[]){"tnio.u1", "tnio.zn", NULL},                                    \
    .order_states = itensor_order_states, .named_sites = itensor_named_sites
