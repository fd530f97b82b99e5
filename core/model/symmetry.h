/* Symmetries, sectors and legs. */
#pragma once

#include "core/context/context.h"

enum { NUM_PROPERTIES = TNIO_PROPERTY_GAUGE + 1 };

struct tnio_symmetry {
    references references;
    atomic_bool in_use; /* its properties are fixed */
    tnio_context *ctx;
    char *name;
    int64_t width;
    int64_t depth;
    bool is_abelian, is_fermionic;
    int64_t num_kinds;
    tnio_symmetry **kinds; /* borrowed: itself, or its factors' */

    int64_t num_factors;
    tnio_symmetry **factors;

    char *id;
    int64_t num_params;
    int64_t *params;                /* after the state, where tnio_sector_kind_state finds it */
    const tnio_sector_kind *vtable; /* of a kind whose plugin was found */
    char *missing_plugin;           /* otherwise, why not */
    char *properties[NUM_PROPERTIES];
    const char *default_gauge; /* the plugin's, or NULL */
    bool counts_fermions;
};

/* A kind as a file describes it. */
typedef struct stored_kind {
    const char *id, *name;
    int64_t num_params;
    const int64_t *params;
    int64_t width;
    bool is_abelian, is_fermionic;
} stored_kind;

/* Works without the plugin too, and refuses a plugin that disagrees with the file. */
tnio_status symmetry_restore(tnio_context *ctx, const stored_kind *stored, tnio_symmetry **out,
                             tnio_error **err);
/* Why the first kind without a plugin has none, or NULL. */
const char *symmetry_missing_plugin(const tnio_symmetry *self);
tnio_status symmetry_check_plugins(const tnio_symmetry *self, tnio_error **err);
/* The status for a callback's reason: `usual`, unless that blames the plugin or the memory. */
static inline tnio_status status_of_reason(const char *reason, tnio_status usual) {
    if (same_text(reason, "out of memory")) {
        return TNIO_ERR_MEMORY;
    }
    bool is_fault = strncmp(reason, TNIO_PLUGIN_FAULT, strlen(TNIO_PLUGIN_FAULT)) == 0;
    return is_fault ? TNIO_ERR_PLUGIN : usual;
}

/* A kind with the same properties, which are not fixed yet. It does not count fermions. */
tnio_status symmetry_copy_kind(const tnio_symmetry *kind, tnio_symmetry **out, tnio_error **err);
/* The product of any number of factors: trivial for none, and the factor itself for one. */
tnio_status symmetry_combine(tnio_context *ctx, int64_t count, tnio_symmetry *const *factors,
                             tnio_symmetry **out, tnio_error **err);

/* Retains it for a leg, tensor or chain, and fixes its properties. */
tnio_symmetry *symmetry_use(tnio_symmetry *self);
/* The same kinds in the same order, whatever their nesting and properties. */
bool symmetry_same_kinds(const tnio_symmetry *a, const tnio_symmetry *b);

/* Unlike their public twins these need valid labels, every plugin, and an `out` of its own. */
void sector_unit(const tnio_symmetry *symmetry, int64_t *out);
bool sector_is_unit(const tnio_symmetry *symmetry, const int64_t *label);
void sector_dual(const tnio_symmetry *symmetry, const int64_t *label, int64_t *out);
tnio_status sector_add(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                       int64_t *out, tnio_error **err);
/* Replaces `rows` with the outcomes, each a label and its multiplicity, in lexicographic order.
 * The work is charged to `*steps_left`. */
tnio_status sector_fuse(const tnio_symmetry *symmetry, const int64_t *a, const int64_t *b,
                        buffer *rows, int64_t *steps_left, tnio_error **err);
/* How often `label` is among the `rows` of sector_fuse. */
int64_t multiplicity_of(const buffer *rows, const int64_t *label, int64_t width);
/* These two pass over kinds whose plugin is missing. */
tnio_status sector_validate(const tnio_symmetry *symmetry, const int64_t *label, tnio_error **err);
void sector_append_text(const tnio_symmetry *symmetry, const int64_t *label, buffer *out);
tnio_status fail_search_limit(const tnio_context *ctx, tnio_error **err);
/* Sorts rows of `width` integers lexicographically. */
void sort_rows(int64_t *rows, int64_t count, int64_t width);
/* Sorts them, drops repeats, and returns how many are left. */
int64_t unique_rows(int64_t *rows, int64_t count, int64_t width);

struct tnio_leg {
    references references;
    tnio_symmetry *symmetry;
    int32_t direction;
    bool is_dual;
    int64_t num_sectors, dim;
    int64_t *labels, *dims, *offsets;
    tnio_value name, attributes;
    tnio_basis *basis; /* may be NULL */
};

static inline const int64_t *leg_label(const tnio_leg *self, int64_t sector) {
    return self->labels + sector * self->symmetry->width;
}

/* Whether a direction, with TNIO_DUAL, counts -q. */
static inline bool direction_is_negative(int32_t direction) {
    return ((direction & TNIO_IN) != 0) != ((direction & TNIO_DUAL) != 0);
}

/* With TNIO_DUAL. */
static inline int32_t leg_full_direction(const tnio_leg *self) {
    return self->direction | (self->is_dual ? TNIO_DUAL : 0);
}

static inline bool leg_is_negative(const tnio_leg *self) {
    return direction_is_negative(leg_full_direction(self));
}

tnio_status leg_copy(const tnio_leg *self, tnio_leg **out, tnio_error **err);
/* The sector as it enters the conservation rule: its dual if the leg counts -q. */
void leg_charge(const tnio_leg *self, int64_t sector, int64_t *out);
bool leg_same_dims(const tnio_leg *a, const tnio_leg *b);
/* Whether the two can be contracted index by index. */
bool leg_contracts_with(const tnio_leg *a, const tnio_leg *b);
