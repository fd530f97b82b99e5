#include "core/model/object.h"

const kind_facts object_kinds[NUM_KINDS] = {
    [TNIO_TENSOR] = {"tensor", "a tensor", OBJECT_TENSOR, TNIO_HOLDS_TENSORS},
    [TNIO_MPS] = {"mps", "an MPS", OBJECT_CHAIN, TNIO_HOLDS_MPS},
    [TNIO_MPO] = {"mpo", "an MPO", OBJECT_CHAIN, TNIO_HOLDS_MPO},
    [TNIO_NETWORK] = {"network", "a network", OBJECT_NETWORK, TNIO_HOLDS_NETWORKS},
};

const char *tnio_kind_name(int32_t kind) {
    return in_range(kind, NUM_KINDS) ? object_kinds[kind].name : NULL;
}

object object_retain(object self) {
    tnio_tensor_retain(self.tensor);
    tnio_chain_retain(self.chain);
    tnio_network_retain(self.network);
    return self;
}

void object_clear(object *self) {
    tnio_tensor_free(TAKE(self->tensor));
    tnio_chain_free(TAKE(self->chain));
    tnio_network_free(TAKE(self->network));
}

tnio_status object_copy(const object *self, object *out, tnio_error **err) {
    object_clear(out);
    *out = (object){.path = self->path, .class = self->class};
    switch (self->class) {
    case OBJECT_CHAIN:
        return tnio_chain_copy(self->chain, &out->chain, err);
    case OBJECT_NETWORK:
        return tnio_network_copy(self->network, &out->network, err);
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
    case OBJECT_NETWORK:
        return (outline){TNIO_NETWORK, self->network->symmetry,
                         tnio_network_num_nodes(self->network),
                         tnio_network_num_edges(self->network)};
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

tnio_value *object_attributes(const object *self) {
    return self->chain ? tnio_chain_attributes(self->chain)
                       : tnio_network_attributes(self->network);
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
    case OBJECT_NETWORK:
        return bond < 0 ? &network_node(self->network, part)->tensor
                        : &network_edge(self->network, bond)->weights;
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
    case OBJECT_NETWORK:
        buffer_printf(out, "%s%s \"%.100s\"", before, bond < 0 ? "node" : "weights of edge",
                      bond < 0 ? tnio_network_node_name(self->network, part)
                               : tnio_network_edge_name(self->network, bond));
        break;
    case OBJECT_TENSOR:
        break;
    }
}

tnio_status object_check_plugins(const object *self, tnio_error **err) {
    for (int64_t i = 0; i < object_num_parts(self); i++) {
        if (*object_part(self, i)) {
            TRY(tnio_tensor_check_plugins(*object_part(self, i), err));
        }
    }
    return symmetry_check_plugins(object_symmetry(self), err);
}

tnio_status object_build_tables(const object *self, tnio_error **err) {
    for (int64_t i = 0; i < object_num_parts(self); i++) {
        if (*object_part(self, i)) {
            TRY(tensor_build_table(*object_part(self, i), err));
        }
    }
    return TNIO_OK;
}
