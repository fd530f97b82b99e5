/* Decides which physical state of one chain is which of another. */
#pragma once

#include "modules/mps/state.h"

static const char *const STATE_NAMES[] = {"the first state", "the second state"};

/* From the most certain to the least. */
typedef enum match_kind { BY_CHARGE, BY_BASIS, BY_CHARGE_THEN_ORDER, BY_ORDER } match_kind;

typedef struct matching {
    const tnio_chain *states[2];
    bool is_reversed[2]; /* all its physical legs count negatively */
    /* The charges that both have, as kinds of each one's symmetry. */
    int64_t num_charges;
    int64_t kinds[2][TNIO_MAX_LABEL_WIDTH];
    bool charges_agree;          /* the physical legs have the same values of those */
    bool has_bases;              /* on the legs of every site, and with the same states */
    match_kind physical, others; /* the others are extra legs and wide edges */
} matching;

/* Whether two kinds have the same id and parameters. */
bool same_group(const tnio_symmetry *a, const tnio_symmetry *b);
/* Refuses states that differ in length, in their kinds, or in the sectors of a physical leg. */
tnio_status require_same_sectors(const tnio_chain *a, const tnio_chain *b, tnio_error **err);

/* Reads no number. Refuses states whose legs differ in size, and notes each guess. It may replace
 * either state by the same with its physical states in another order. */
tnio_status matching_start(matching *self, tnio_job *job, tnio_chain **a, tnio_chain **b,
                           tnio_error **err);
const char *matching_name(const matching *self);
/* As read_scaled_site, with the states numbered alike for both values of `which`. */
tnio_status matching_read(const matching *self, const algebra *with, int which, int64_t index,
                          slices *out, int64_t *exponent, tnio_error **err);
