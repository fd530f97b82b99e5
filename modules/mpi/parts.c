#include "modules/mpi/parts.h"

#include "modules/mpi/graph.h"

#define STAND_IN "tnio.mpi.stand_in"

/* It has a block but no numbers, so a serial save of what holds it fails. */
static tnio_status new_stand_in(tnio_symmetry *symmetry, int64_t rank, tnio_tensor **out,
                                tnio_error **err) {
    SCOPED_LEGS(legs);
    SCOPED_ARRAY(int64_t, unit);
    TRY_ALLOCATE(unit, tnio_symmetry_width(symmetry), err);
    if (rank > 0) {
        TRY(tnio_sector_unit(symmetry, unit, err));
    }
    TRY_MEMORY(leg_list_allocate(&legs, rank), err);
    for (int64_t axis = 0; axis < rank; axis++) {
        TRY(tnio_leg_new(symmetry, TNIO_OUT, 1, unit, &(int64_t){1}, &legs.items[axis], err));
    }
    TRY(tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, rank, legs.items, NULL, out, err));
    return put_bool(tnio_tensor_attributes(*out), STAND_IN, true, err);
}

tnio_status tnio_mpi_skip_sites(tnio_chain *chain, int64_t count, tnio_error **err) {
    ENTER(err, chain);
    TRY(check_count("count", count, err));
    SCOPED(tensor, stand_in);
    TRY(new_stand_in(tnio_chain_symmetry(chain), 0, &stand_in, err));
    for (int64_t i = 0; i < count; i++) {
        TRY(tnio_chain_add_site(chain, stand_in, (const int32_t[]){TNIO_EXTRA}, err));
    }
    return TNIO_OK;
}

tnio_status tnio_mpi_skip_node(tnio_network *network, int64_t count, const int64_t *edges,
                               tnio_error **err) {
    ENTER(err, network);
    TRY(check_array("edges", edges, count, err));
    SCOPED(tensor, stand_in);
    /* Its number alone could be the name of a real node. */
    char name[64];
    (void)snprintf(name, sizeof name, STAND_IN ".%" PRId64, tnio_network_num_nodes(network));
    TRY(new_stand_in(tnio_network_symmetry(network), count, &stand_in, err));
    return tnio_network_add_node(network, name, stand_in, edges, NULL, err);
}

static bool is_stand_in(const tnio_tensor *tensor) {
    return tnio_value_get(tnio_tensor_attributes(tensor), STAND_IN) != NULL;
}

int64_t count_known_ends(const tnio_network *network, int64_t edge) {
    int64_t count = 0;
    int64_t known = 0;
    const tnio_end *ends = tnio_network_ends(network, edge, &count);
    for (int64_t i = 0; i < count; i++) {
        known += !is_stand_in(tnio_network_node(network, ends[i].node));
    }
    return known;
}

tnio_status append_site(tnio_chain *target, const tnio_chain *source, int64_t index,
                        tnio_error **err) {
    double left = 0;
    double right = 0;
    tnio_chain_exponents(source, index, &left, &right);
    tnio_chain_add_site(target, tnio_chain_site(source, index), tnio_chain_roles(source, index),
                        err);
    return tnio_chain_set_exponents(target, tnio_chain_num_sites(target) - 1, left, right, err);
}

tnio_status copy_channels(tnio_chain *target, int64_t to, const tnio_chain *source, int64_t from,
                          tnio_error **err) {
    int64_t left = 0;
    int64_t right = 0;
    tnio_chain_channels(source, from, &left, &right);
    return tnio_chain_kind(source) == TNIO_MPO
               ? tnio_chain_set_channels(target, to, left, right, err)
               : tnio_error_status(*err);
}

/* ---- Cutting --------------------------------------------------------------------------------- */

typedef struct claim {
    const tnio_tensor *tensor;
    bool is_found;
} claim;

typedef struct cutter {
    tnio_context *ctx;
    claim *claims; /* sorted and distinct */
    int64_t num_claims;
    part_list *out;
    const tnio_network *network; /* that is being cut */
} cutter;

static int by_address(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const claim *)a)->tensor;
    uintptr_t second = (uintptr_t)((const claim *)b)->tensor;
    return (first > second) - (first < second);
}

static bool owns(const cutter *self, const tnio_tensor *tensor) {
    claim *found = bsearch(&(claim){.tensor = tensor}, self->claims, (size_t)self->num_claims,
                           sizeof(claim), by_address);
    if (!found || is_stand_in(tensor)) {
        return false;
    }
    found->is_found = true;
    return true;
}

static tnio_status describe_wiring(const tnio_network *network, const part *place, tnio_value *out,
                                   tnio_error **err) {
    switch (place->kind) {
    case GRAPH:
        return graph_describe_edges(network, out, err);
    case NODE:
        return graph_describe_node(network, place->index, out, err);
    case EDGE_WEIGHTS:
        return graph_describe_weights(network, place->index, out, err);
    default:
        return TNIO_OK;
    }
}

static tnio_status add_described(cutter *self, part added, const tnio_document *alone,
                                 tnio_error **err) {
    SCOPED(value, description);
    SCOPED_ARRAY(char, text);
    SCOPED_BUFFER(name);
    tnio_document_describe(alone, &description, err);
    describe_wiring(self->network, &added, part_subject(description, added.kind), err);
    TRY_AT(tnio_value_print(description, TNIO_JSON_EXACT, &text, err), err, "%s",
           part_name(&added, &name));
    part *slot = buffer_extend(&self->out->items, sizeof added);
    TRY_MEMORY(slot, err);
    *slot = added;
    slot->text = TAKE(text);
    return TNIO_OK;
}

static tnio_status add_tensor(cutter *self, part added, tnio_tensor *tensor, tnio_error **err) {
    SCOPED(document, alone);
    added.tensor = tensor;
    added.is_sent = owns(self, tensor);
    tnio_document_new(self->ctx, &alone, err);
    TRY(tnio_document_add_tensor(alone, "/", tensor, err));
    return add_described(self, added, alone, err);
}

static tnio_status add_chain(cutter *self, part added, tnio_chain *chain, tnio_error **err) {
    SCOPED(document, alone);
    tnio_document_new(self->ctx, &alone, err);
    TRY(tnio_document_add_chain(alone, "/", chain, err));
    return add_described(self, added, alone, err);
}

static tnio_status new_like(const tnio_chain *chain, tnio_chain **out, tnio_error **err) {
    return tnio_chain_new(tnio_chain_symmetry(chain), tnio_chain_kind(chain),
                          tnio_chain_boundary(chain), out, err);
}

static tnio_status add_frame(cutter *self, part added, const tnio_chain *chain, tnio_error **err) {
    SCOPED(chain, frame);
    int64_t a = 0;
    int64_t b = 0;
    double real = 0;
    double imaginary = 0;
    int64_t exponent = 0;
    int32_t form = tnio_chain_form(chain, &a, &b);
    tnio_chain_scaled_prefactor(chain, &real, &imaginary, &exponent);
    new_like(chain, &frame, err);
    tnio_chain_set_form(frame, form, a, b, err);
    tnio_chain_set_scaled_prefactor(frame, real, imaginary, exponent, err);
    tnio_chain_set_plus_hc(frame, tnio_chain_plus_hc(chain), err);
    TRY(tnio_value_set_copy(tnio_chain_attributes(frame), tnio_chain_attributes(chain), err));
    added.is_sent = added.num_sites == 0 || owns(self, tnio_chain_site(chain, 0));
    return add_chain(self, added, frame, err);
}

/* A site takes the channels of its left bond along, and the last site those of its right one too.
 */
static tnio_status add_site(cutter *self, part added, const tnio_chain *chain, tnio_error **err) {
    SCOPED(chain, single);
    int64_t index = added.index;
    added.tensor = tnio_chain_site(chain, index);
    added.is_sent = owns(self, added.tensor);
    added.follows_skip = is_stand_in(tnio_chain_site(chain, (index ? index : added.num_sites) - 1));
    new_like(chain, &single, err);
    append_site(single, chain, index, err);
    TRY(copy_channels(single, 0, chain, index, err));
    if (index + 1 == added.num_sites) {
        TRY(copy_channels(single, 1, chain, index + 1, err));
    }
    return add_chain(self, added, single, err);
}

static tnio_status check_bare(const part *place, const tnio_chain *chain, tnio_error **err) {
    double left = 0;
    double right = 0;
    SCOPED_BUFFER(name);
    tnio_chain_exponents(chain, place->index, &left, &right);
    return left == 0 && right == 0 && !tnio_chain_weights(chain, place->index)
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_ARGUMENT,
                      "%s is a stand-in, so it can have no exponents, and no weights on its left",
                      part_name(place, &name));
}

static tnio_status cut_chain(cutter *self, part place, const tnio_chain *chain, tnio_error **err) {
    place.num_sites = tnio_chain_num_sites(chain);
    place.kind = FRAME;
    TRY(add_frame(self, place, chain, err));
    place.kind = SITE;
    for (place.index = 0; place.index < place.num_sites; place.index++) {
        if (is_stand_in(tnio_chain_site(chain, place.index))) {
            TRY(check_bare(&place, chain, err));
        } else {
            TRY(add_site(self, place, chain, err));
        }
    }
    place.kind = WEIGHTS;
    for (place.index = 0; place.index < place.num_sites; place.index++) {
        tnio_tensor *weights = tnio_chain_weights(chain, place.index);
        if (weights) {
            TRY(add_tensor(self, place, weights, err));
        }
    }
    return TNIO_OK;
}

static tnio_status add_graph(cutter *self, part added, tnio_error **err) {
    SCOPED(network, frame);
    SCOPED(document, alone);
    added.is_sent = added.num_sites == 0 || owns(self, tnio_network_node(self->network, 0));
    TRY(graph_new_frame(self->network, &frame, err));
    tnio_document_new(self->ctx, &alone, err);
    TRY(tnio_document_add_network(alone, "/", frame, err));
    return add_described(self, added, alone, err);
}

static tnio_status cut_network(cutter *self, part place, const tnio_network *network,
                               tnio_error **err) {
    self->network = network;
    place.num_sites = tnio_network_num_nodes(network);
    place.kind = GRAPH;
    TRY(add_graph(self, place, err));
    place.kind = NODE;
    for (place.index = 0; place.index < place.num_sites; place.index++) {
        if (!is_stand_in(tnio_network_node(network, place.index))) {
            TRY(add_tensor(self, place, tnio_network_node(network, place.index), err));
        }
    }
    place.kind = EDGE_WEIGHTS;
    for (place.index = 0; place.index < tnio_network_num_edges(network); place.index++) {
        tnio_tensor *weights = tnio_network_weights(network, place.index, NULL, NULL);
        if (weights) {
            TRY(add_tensor(self, place, weights, err));
        }
    }
    return TNIO_OK;
}

static tnio_status add_attributes(cutter *self, const tnio_document *document, int rank,
                                  tnio_error **err) {
    SCOPED(document, alone);
    tnio_document_new(self->ctx, &alone, err);
    TRY(tnio_value_set_copy(tnio_document_attributes(alone), tnio_document_attributes(document),
                            err));
    TRY(tnio_value_set_copy(tnio_document_types(alone), tnio_document_types(document), err));
    return add_described(self, (part){.kind = ATTRIBUTES, .rank = rank, .path = ""}, alone, err);
}

tnio_status parts_cut(const tnio_document *document, int64_t num_owned, tnio_tensor *const *owned,
                      int rank, part_list *out, tnio_error **err) {
    SCOPED_ARRAY(claim, claims);
    TRY_ALLOCATE(claims, num_owned, err);
    for (int64_t i = 0; i < num_owned; i++) {
        claims[i].tensor = owned[i];
    }
    qsort(claims, (size_t)num_owned, sizeof *claims, by_address);
    cutter self = {tnio_document_context(document), claims, 0, out, NULL};
    for (int64_t i = 0; i < num_owned; i++) {
        if (i == 0 || claims[i].tensor != claims[self.num_claims - 1].tensor) {
            claims[self.num_claims++] = claims[i];
        }
    }
    out->owns_texts = true;
    const tnio_value *attributes = tnio_document_attributes(document);
    bool has_none = tnio_value_type(attributes) == TNIO_NULL ||
                    (tnio_value_type(attributes) == TNIO_MAP && tnio_value_count(attributes) == 0);
    if (!has_none || tnio_value_count(tnio_document_types(document)) > 0) {
        TRY(add_attributes(&self, document, rank, err));
    }
    for (int64_t i = 0; i < tnio_document_num_objects(document); i++) {
        part place = {.kind = TENSOR, .rank = rank, .path = tnio_document_path(document, i)};
        int32_t kind = tnio_document_kind(document, i);
        if (kind == TNIO_TENSOR) {
            TRY(add_tensor(&self, place, tnio_document_tensor_at(document, i), err));
        } else if (kind == TNIO_MPS || kind == TNIO_MPO) {
            TRY(cut_chain(&self, place, tnio_document_chain_at(document, i), err));
        } else if (kind == TNIO_NETWORK) {
            TRY(cut_network(&self, place, tnio_document_network_at(document, i), err));
        } else {
            return FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: ranks cannot share a %s", place.path,
                        tnio_kind_name(kind));
        }
    }
    for (int64_t i = 0; i < self.num_claims; i++) {
        REQUIRE(claims[i].is_found, err,
                "an owned tensor is a stand-in, or is not in the document");
    }
    return TNIO_OK;
}

void part_list_clear(part_list *self) {
    for (int64_t i = 0; self->owns_texts && i < parts_count(self); i++) {
        tnio_free((char *)parts_at(self, i)->text);
    }
    buffer_clear(&self->items);
}

tnio_value *part_subject(tnio_value *description, part_kind kind) {
    return kind == ATTRIBUTES ? description
                              : tnio_value_at(tnio_value_get(description, "objects"), 0);
}

tnio_status part_restore(const part *self, tnio_context *ctx, tnio_value **description,
                         tnio_document **out, tnio_error **err) {
    SCOPED_BUFFER(name);
    tnio_value_parse(ctx, self->text, (int64_t)strlen(self->text), TNIO_JSON_EXACT, description,
                     err);
    tnio_document_new(ctx, out, err);
    TRY_AT(tnio_document_restore(*out, *description, NULL, NULL, err), err, "%s",
           part_name(self, &name));
    return TNIO_OK;
}

/* ---- Sending and finding --------------------------------------------------------------------- */

static int by_place(const void *first, const void *second) {
    const part *a = first;
    const part *b = second;
    int order = compare_paths(a->path, b->path);
    order = order ? order : (int)a->kind - (int)b->kind;
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static int by_place_and_rank(const void *a, const void *b) {
    int order = by_place(a, b);
    return order ? order : ((const part *)a)->rank - ((const part *)b)->rank;
}

void parts_pack(const part_list *self, buffer *out) {
    for (int64_t i = 0; i < parts_count(self); i++) {
        const part *item = parts_at(self, i);
        int64_t head[] = {item->kind, item->rank, item->index, item->num_sites};
        if (item->is_sent) {
            buffer_append(out, head, sizeof head);
            buffer_append(out, item->path, (int64_t)strlen(item->path) + 1);
            buffer_append(out, item->text, (int64_t)strlen(item->text) + 1);
        }
    }
}

tnio_status parts_unpack(const buffer *bytes, part_list *out, tnio_error **err) {
    const char *start = buffer_text(bytes);
    for (const char *next = start; next < start + bytes->size;) {
        int64_t head[4];
        memcpy(head, next, sizeof head);
        part item = {(part_kind)head[0], (int)head[1], head[2], head[3],
                     .path = next + sizeof head};
        item.text = item.path + strlen(item.path) + 1;
        next = item.text + strlen(item.text) + 1;
        TRY_MEMORY(buffer_append(&out->items, &item, sizeof item), err);
    }
    if (parts_count(out) > 0) {
        qsort(out->items.data, (size_t)parts_count(out), sizeof(part), by_place_and_rank);
    }
    return TNIO_OK;
}

bool same_place(const part *a, const part *b) {
    return by_place(a, b) == 0;
}

const part *parts_find(const part_list *self, const part *place) {
    return bsearch(place, buffer_text(&self->items), (size_t)parts_count(self), sizeof(part),
                   by_place);
}

const char *part_name(const part *self, buffer *storage) {
    static const char *const names[] = {[ATTRIBUTES] = "the document",
                                        [FRAME] = "the chain ",
                                        [GRAPH] = "the network ",
                                        [SITE] = "site ",
                                        [WEIGHTS] = "the weights of bond ",
                                        [NODE] = "node ",
                                        [EDGE_WEIGHTS] = "the weights of edge ",
                                        [TENSOR] = "the tensor "};
    buffer_append_text(storage, names[self->kind]);
    if (self->kind >= SITE && self->kind != TENSOR) {
        buffer_printf(storage, "%" PRId64 " of ", self->index);
    }
    buffer_append_text(storage, self->path);
    return buffer_text(storage);
}
