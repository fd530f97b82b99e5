#include "core/model/object.h"

const kind_facts object_kinds[NUM_KINDS] = {
    [TNIO_TENSOR] = {"tensor", "a tensor", OBJECT_TENSOR, TNIO_HOLDS_TENSORS},
    [TNIO_MPS] = {"mps", "an MPS", OBJECT_CHAIN, TNIO_HOLDS_MPS},
    [TNIO_MPO] = {"mpo", "an MPO", OBJECT_CHAIN, TNIO_HOLDS_MPO},
};

const char *tnio_kind_name(int32_t kind) {
    return in_range(kind, NUM_KINDS) ? object_kinds[kind].name : NULL;
}

object object_retain(object self) {
    tnio_tensor_retain(self.tensor);
    tnio_chain_retain(self.chain);
    return self;
}

void object_clear(object *self) {
    tnio_tensor_free(TAKE(self->tensor));
    tnio_chain_free(TAKE(self->chain));
}

tnio_status object_copy(const object *self, object *out, tnio_error **err) {
    object_clear(out);
    *out = (object){.path = self->path, .class = self->class};
    switch (self->class) {
    case OBJECT_CHAIN:
        return tnio_chain_copy(self->chain, &out->chain, err);
    case OBJECT_TENSOR:
        out->tensor = tnio_tensor_retain(self->tensor);
    }
    return TNIO_OK;
}

/* What the queries below need of each class. */
typedef struct outline {
    int32_t kind;
    tnio_symmetry *symmetry;
    int64_t num_sites, num_bonds;
} outline;

static outline outline_of(const object *self) {
    const tnio_chain *chain = self->chain;
    switch (self->class) {
    case OBJECT_CHAIN:
        return (outline){chain->kind, chain->symmetry, chain_length(chain), chain_length(chain)};
    case OBJECT_TENSOR:
        break;
    }
    return (outline){TNIO_TENSOR, self->tensor->pattern->symmetry, 1, 0};
}

int32_t object_kind(const object *self) {
    return outline_of(self).kind;
}

const char *object_phrase(const object *self) {
    return object_kinds[object_kind(self)].phrase;
}

tnio_symmetry *object_symmetry(const object *self) {
    return outline_of(self).symmetry;
}

int64_t object_num_sites(const object *self) {
    return outline_of(self).num_sites;
}

int64_t object_num_parts(const object *self) {
    return outline_of(self).num_sites + outline_of(self).num_bonds;
}

tnio_tensor **object_part(const object *self, int64_t part) {
    int64_t bond = part - object_num_sites(self);
    switch (self->class) {
    case OBJECT_CHAIN:
        return bond < 0 ? &chain_site(self->chain, part)->tensor
                        : &chain_site(self->chain, bond)->weights;
    case OBJECT_TENSOR:
        break;
    }
    return (tnio_tensor **)&self->tensor;
}

void object_append_part(const object *self, int64_t part, const char *before, buffer *out) {
    int64_t bond = part - object_num_sites(self);
    switch (self->class) {
    case OBJECT_CHAIN:
        buffer_printf(out, "%s%s %" PRId64, before, bond < 0 ? "site" : "weights of bond",
                      bond < 0 ? part : bond);
        break;
    case OBJECT_TENSOR:
        break;
    }
}

tnio_status object_build_tables(const object *self, tnio_error **err) {
    for (int64_t i = 0; i < object_num_parts(self); i++) {
        if (*object_part(self, i)) {
            TRY(tensor_build_table(*object_part(self, i), err));
        }
    }
    return TNIO_OK;
}
