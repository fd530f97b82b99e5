/* Each element of a block's two fusion trees adds a scaled copy of the block to one new block. */
#include "core/convert/expand.h"

#include <float.h>

#include "core/convert/derived.h"
#include "core/model/scalar.h"
#include "core/model/strided.h"

typedef struct expansion {
    tnio_coupler *coupler;
    double complex factor;
    int64_t rank;
    leg_map maps[];
} expansion;

static void expansion_free(void *state) {
    expansion *self = state;
    for (int64_t axis = 0; self && axis < self->rank; axis++) {
        leg_map_clear(&self->maps[axis]);
    }
    tnio_coupler_free(self ? self->coupler : NULL);
    free(self);
}

static void scoped_expansion(expansion **variable) {
    expansion_free(*variable);
}

/* A stretch of a source block and its place in a new one. Strides count doubles. */
typedef struct box {
    int64_t rank;
    int64_t shape[MAX_RANK], from_strides[MAX_RANK], to_strides[MAX_RANK];
    const char *from;
    char *to;
} box;

/* Blocks may be unaligned. */
typedef double loose_double __attribute__((aligned(1), may_alias));

static void add_row(const loose_double *from, int64_t from_stride, loose_double *to,
                    int64_t to_stride, int64_t length, bool is_complex, double complex factor) {
    double re = creal(factor);
    double im = cimag(factor);
    for (int64_t i = 0; i < length; i++, from += from_stride, to += to_stride) {
        to[0] += re * from[0];
        if (is_complex) {
            to[1] += re * from[1];
        }
        if (im != 0) {
            to[0] -= im * from[1];
            to[1] += im * from[0];
        }
    }
}

static void add_box(const box *self, bool is_complex, double complex factor) {
    int64_t inner = -1;
    int64_t at[MAX_RANK];
    for (int64_t axis = 0; axis < self->rank; axis++) {
        at[axis] = 0;
        if (self->shape[axis] > 1 &&
            (inner < 0 || self->from_strides[axis] < self->from_strides[inner])) {
            inner = axis;
        }
    }
    const loose_double *from = (const loose_double *)self->from;
    loose_double *to = (loose_double *)self->to;
    if (inner < 0) {
        add_row(from, 0, to, 0, 1, is_complex, factor);
        return;
    }
    for (int64_t axis = 0; axis >= 0;) {
        add_row(from, self->from_strides[inner], to, self->to_strides[inner], self->shape[inner],
                is_complex, factor);
        for (axis = self->rank - 1; axis >= 0; axis--) {
            if (axis != inner && at[axis] + 1 < self->shape[axis]) {
                at[axis]++;
                from += self->from_strides[axis];
                to += self->to_strides[axis];
                break;
            }
            from -= at[axis] * self->from_strides[axis];
            to -= at[axis] * self->to_strides[axis];
            at[axis] = 0;
        }
    }
}

/* The expansion of one source block. */
typedef struct spreading {
    const expansion *how;
    const tnio_tensor *source, *result;
    char *data;
    int64_t block;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    const sector_runs *sectors[MAX_RANK];
    int64_t members[MAX_RANK], parts[MAX_RANK]; /* that are being added */
} spreading;

/* It does nothing if a member is left out. */
static tnio_status add_part(const spreading *self, double complex factor, tnio_error **err) {
    const pattern *target = self->result->pattern;
    int64_t rank = self->how->rank;
    const member_run *runs[MAX_RANK];
    int64_t key[MAX_RANK];
    for (int64_t axis = 0; axis < rank; axis++) {
        const sector_runs *own = self->sectors[axis];
        runs[axis] = &self->how->maps[axis]
                          .runs[own->first + self->members[axis] * own->parts + self->parts[axis]];
        key[axis] = runs[axis]->sector;
        if (key[axis] < 0) {
            return TNIO_OK;
        }
    }
    int64_t block = pattern_find(target, key);
    if (block < 0) {
        return FAIL(err, TNIO_ERR_PLUGIN, "the coefficients of %s do not conserve its weights",
                    self->source->pattern->symmetry->name);
    }
    int64_t size = self->result->scalar_size;
    int64_t doubles = size / (int64_t)sizeof(double);
    box part;
    part.rank = rank;
    part.from = block_data(self->source, self->block);
    part.to = self->data + block_offset(self->result, block);
    pattern_shape(target, block, part.shape);
    packed_strides(rank, part.shape, self->result->order, part.to_strides);
    for (int64_t axis = 0; axis < rank; axis++) {
        part.from += self->parts[axis] * self->strides[axis] * size;
        part.to += runs[axis]->start * part.to_strides[axis] * size;
        part.shape[axis] = self->sectors[axis]->parts > 1 ? 1 : self->shape[axis];
        part.from_strides[axis] = self->strides[axis] * doubles;
        part.to_strides[axis] *= runs[axis]->stride * doubles;
    }
    add_box(&part, doubles == 2, factor);
    return TNIO_OK;
}

static tnio_status add_copy(spreading *self, const tree_entry *out, const tree_entry *in,
                            tnio_error **err) {
    const pattern *structure = self->source->pattern;
    int64_t rest[2] = {out->members, in->members};
    for (int64_t axis = structure->rank - 1; axis >= 0; axis--) {
        int64_t *digits = &rest[structure->legs[axis]->direction == TNIO_IN];
        self->members[axis] = *digits % self->sectors[axis]->members;
        *digits /= self->sectors[axis]->members;
        self->parts[axis] = 0;
    }
    for (int64_t axis = 0; axis >= 0;) {
        TRY(add_part(self, self->how->factor * out->value * conj(in->value), err));
        for (axis = structure->rank - 1;
             axis >= 0 && ++self->parts[axis] == self->sectors[axis]->parts; axis--) {
            self->parts[axis] = 0;
        }
    }
    return TNIO_OK;
}

static tnio_status spread_block(spreading *self, tnio_error **err) {
    const pattern *structure = self->source->pattern;
    SCOPED_BUFFER(out_tree);
    SCOPED_BUFFER(in_tree);
    TRY(expand_tree(self->how->coupler, structure, self->block, TNIO_OUT, &out_tree, err));
    TRY(expand_tree(self->how->coupler, structure, self->block, TNIO_IN, &in_tree, err));
    pattern_shape(structure, self->block, self->shape);
    packed_strides(structure->rank, self->shape, self->source->order, self->strides);
    for (int64_t axis = 0; axis < structure->rank; axis++) {
        self->sectors[axis] =
            &self->how->maps[axis].sectors[pattern_key(structure, self->block)[axis]];
    }
    const tree_entry *outs = out_tree.data;
    const tree_entry *ins = in_tree.data;
    int64_t num_ins = BUFFER_COUNT(&in_tree, tree_entry);
    for (int64_t i = 0, first = 0; i < BUFFER_COUNT(&out_tree, tree_entry); i++) {
        while (first < num_ins && ins[first].coupled < outs[i].coupled) {
            first++;
        }
        for (int64_t k = first; k < num_ins && ins[k].coupled == outs[i].coupled; k++) {
            TRY(add_copy(self, &outs[i], &ins[k], err));
        }
    }
    return TNIO_OK;
}

static tnio_status compute_expanded(const void *settings, const tnio_tensor *source,
                                    const tnio_tensor *unused, const tnio_tensor *result,
                                    char *data, tnio_error **err) {
    (void)unused;
    spreading state = {.how = settings, .source = source, .result = result};
    state.data = data;
    for (; state.block < source->pattern->num_blocks; state.block++) {
        TRY(spread_block(&state, err));
    }
    return TNIO_OK;
}

/* The sums are taken in doubles, and the result is of the source's type where that can hold it. */
static tnio_status choose_types(const tnio_coupler *coupler, const tnio_scalar_type *source,
                                const tnio_scalar_type **sums, const tnio_scalar_type **result,
                                tnio_error **err) {
    tnio_context *ctx = coupler->symmetry->ctx;
    int32_t least = coupler->is_complex ? TNIO_COMPLEX : TNIO_REAL;
    *result = source;
    if (!coupler->symmetry->is_abelian) {
        TRY(scalar_common(ctx, source, source, least, result, err));
    }
    TRY(scalar_find_real(ctx, true, sums, err));
    TRY(scalar_common(ctx, *sums, source, least, sums, err));
    int64_t doubles = (*sums)->number_class == TNIO_COMPLEX ? 2 : 1;
    return (*sums)->precision == DBL_MANT_DIG && (*sums)->size == doubles * (int64_t)sizeof(double)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_UNSUPPORTED,
                      "%s numbers are more precise than the coefficients", source->id);
}

tnio_status expand_tensor(const restriction *how, const tnio_tensor *source, const int64_t *layouts,
                          double complex factor, tnio_tensor **out, tnio_error **err) {
    int64_t rank = source->pattern->rank;
    const tnio_scalar_type *sums = NULL;
    const tnio_scalar_type *type = NULL;
    __attribute__((cleanup(scoped_expansion))) expansion *state = NULL;
    SCOPED_LEGS(legs);
    TRY(tnio_tensor_check_plugins(source, err));
    TRY(choose_types(how->coupler, source->scalar, &sums, &type, err));
    state = allocate_array((int64_t)sizeof *state + rank * (int64_t)sizeof(leg_map), 1);
    TRY_MEMORY(state && leg_list_allocate(&legs, rank), err);
    *state = (expansion){tnio_coupler_retain(how->coupler), factor, rank};
    for (int64_t axis = 0; axis < rank; axis++) {
        TRY(expand_leg(how, source->pattern->legs[axis], layouts[axis], &state->maps[axis],
                       &legs.items[axis], err));
    }
    SCOPED_PATTERN(structure);
    SCOPED(tensor, wide);
    SCOPED(tensor, expanded);
    TRY(pattern_new(how->symmetry, rank, legs.items, NULL, &structure, err));
    TRY(pattern_set_all_blocks(structure, err));
    TRY(cast_tensor(source, sums, &wide, err));
    TRY(derive_tensor(structure, sums, source->order,
                      (derivation){compute_expanded, wide, NULL, TAKE(state), expansion_free},
                      &expanded, err));
    return cast_tensor(expanded, type, out, err);
}
