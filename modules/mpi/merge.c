#include "modules/mpi/merge.h"

#include "modules/mpi/graph.h"
#include "modules/mpi/parts.h"

void merged_clear(merged *self) {
    tnio_document_free(self->document);
    buffer_clear(&self->tensors);
}

/* ---- Checks ---------------------------------------------------------------------------------- */

/* What a frame has at least one of, unless it is empty. */
static part_kind member_of(part_kind kind) {
    return kind == FRAME ? SITE : kind == GRAPH ? NODE : kind;
}

static tnio_status fail_unowned(part place, tnio_error **err) {
    SCOPED_BUFFER(name);
    place.kind = member_of(place.kind);
    return FAIL(err, TNIO_ERR_MISMATCH, "no rank owns %s", part_name(&place, &name));
}

/* Appends the way to the first difference, such as ".legs[1].dims". */
static void locate_difference(const tnio_value *a, const tnio_value *b, buffer *way) {
    bool are_maps = tnio_value_type(a) == TNIO_MAP && tnio_value_type(b) == TNIO_MAP;
    bool are_tables = tnio_value_type(tnio_value_at(a, 0)) == TNIO_MAP &&
                      tnio_value_count(a) == tnio_value_count(b);
    for (int64_t i = 0; (are_maps || are_tables) && i < tnio_value_count(a); i++) {
        const char *key = tnio_value_key(a, i);
        const tnio_value *other = key ? tnio_value_get(b, key) : tnio_value_at(b, i);
        if (!other || !tnio_value_equal(tnio_value_at(a, i), other)) {
            (void)(key ? buffer_printf(way, ".%s", key) : buffer_printf(way, "[%" PRId64 "]", i));
            locate_difference(tnio_value_at(a, i), other, way);
            return;
        }
    }
    for (int64_t i = 0; are_maps && i < tnio_value_count(b); i++) {
        if (!tnio_value_get(a, tnio_value_key(b, i))) {
            buffer_printf(way, ".%s", tnio_value_key(b, i));
            return;
        }
    }
}

static tnio_status check_equal(tnio_context *ctx, const part *mine, const part *sent,
                               tnio_error **err) {
    SCOPED_BUFFER(name);
    if (mine->num_sites != sent->num_sites) {
        return FAIL(err, TNIO_ERR_MISMATCH, "%s has %" PRId64 " %s here and %" PRId64 " on rank %d",
                    part_name(mine, &name), mine->num_sites,
                    mine->kind == GRAPH ? "nodes" : "sites", sent->num_sites, sent->rank);
    }
    if (same_text(mine->text, sent->text)) {
        return TNIO_OK;
    }
    SCOPED(value, a);
    SCOPED(value, b);
    SCOPED_BUFFER(way);
    tnio_value_parse(ctx, mine->text, (int64_t)strlen(mine->text), TNIO_JSON_EXACT, &a, err);
    TRY(tnio_value_parse(ctx, sent->text, (int64_t)strlen(sent->text), TNIO_JSON_EXACT, &b, err));
    locate_difference(part_subject(a, mine->kind), part_subject(b, mine->kind), &way);
    const char *key = buffer_text(&way);
    key +=
        strncmp(key, ".sites[0].", strlen(".sites[0].")) == 0 ? strlen(".sites[0].") : *key != '\0';
    return FAIL(err, TNIO_ERR_MISMATCH, "%s is not as on rank %d: they differ in %s",
                part_name(mine, &name), sent->rank, key);
}

static tnio_status check_owners(const part_list *all, tnio_error **err) {
    for (int64_t i = 1; i < parts_count(all); i++) {
        const part *before = parts_at(all, i - 1);
        const part *item = parts_at(all, i);
        if (item->kind >= SITE && same_place(before, item)) {
            SCOPED_BUFFER(name);
            return FAIL(err, TNIO_ERR_MISMATCH, "ranks %d and %d both own %s", before->rank,
                        item->rank, part_name(item, &name));
        }
    }
    return TNIO_OK;
}

static tnio_status check_mine(tnio_context *ctx, const part_list *mine, const part_list *all,
                              tnio_error **err) {
    for (int64_t i = 0; i < parts_count(mine); i++) {
        const part *item = parts_at(mine, i);
        const part *sent = parts_find(all, item);
        if (!sent) {
            return fail_unowned(*item, err);
        }
        TRY(check_equal(ctx, item, sent, err));
    }
    return TNIO_OK;
}

/* A rank that has both ends of a bond may save them as they are, as a serial save would. Between
 * ranks, ends that do not fit mean that one of them has missed an update. */
static tnio_status check_bond(const tnio_chain *chain, const part *site, tnio_error **err) {
    int64_t before = (site->index ? site->index : site->num_sites) - 1;
    SCOPED(chain, pair);
    SCOPED(error, fault);
    tnio_chain_new(tnio_chain_symmetry(chain), tnio_chain_kind(chain), TNIO_FINITE, &pair, err);
    append_site(pair, chain, before, err);
    append_site(pair, chain, site->index, err);
    TRY(tnio_chain_set_weights(pair, 1, tnio_chain_weights(chain, site->index), err));
    if (tnio_chain_check_bonds(pair, &fault) == TNIO_ERR_MISMATCH) {
        return FAIL(err, TNIO_ERR_MISMATCH,
                    "its site %" PRId64 " of %s does not fit site %" PRId64
                    ": the bond has other sectors, dimensions or directions at its two ends",
                    site->index, site->path, before);
    }
    return pass_error(err, &fault);
}

/* The same for the edges of which this rank does not know all ends. `graph` is followed by the rest
 * of its network, up to `end`. */
static tnio_status check_edges(const tnio_document *whole, const tnio_document *own,
                               const part *graph, const part *end, tnio_error **err) {
    const tnio_network *network = tnio_document_network(whole, graph->path, err);
    const tnio_network *known = tnio_document_network(own, graph->path, err);
    TRY(tnio_error_status(*err));
    SCOPED_ARRAY(bool, is_border);
    TRY_ALLOCATE(is_border, tnio_network_num_edges(network), err);
    for (int64_t edge = 0, count = 0; edge < tnio_network_num_edges(network); edge++) {
        tnio_network_ends(network, edge, &count);
        is_border[edge] = count_known_ends(known, edge) < count;
    }
    for (const part *node = graph + 1; node < end && node->kind == NODE; node++) {
        for (int64_t axis = 0; node->is_sent && axis < tnio_tensor_rank(node->tensor); axis++) {
            if (is_border[tnio_network_node_edges(network, node->index)[axis]]) {
                TRY(graph_check_end(network, (tnio_end){node->index, axis}, node->path, err));
            }
        }
    }
    return TNIO_OK;
}

static tnio_status check_borders(const tnio_document *whole, const tnio_document *own,
                                 const part_list *mine, tnio_error **err) {
    for (int64_t i = 0; i < parts_count(mine); i++) {
        const part *item = parts_at(mine, i);
        if (item->kind == GRAPH) {
            TRY(check_edges(whole, own, item, parts_at(mine, parts_count(mine)), err));
        }
        if (item->is_sent && item->follows_skip) {
            const tnio_chain *chain = tnio_document_chain(whole, item->path, err);
            TRY(tnio_error_status(*err));
            if (item->index > 0 || tnio_chain_boundary(chain) == TNIO_INFINITE) {
                TRY(check_bond(chain, item, err));
            }
        }
    }
    return TNIO_OK;
}

/* ---- Assembly -------------------------------------------------------------------------------- */

static tnio_status add_site(tnio_chain *chain, const part *item, const tnio_chain *single,
                            tnio_error **err) {
    append_site(chain, single, 0, err);
    TRY(copy_channels(chain, item->index, single, 0, err));
    return copy_channels(chain, item->index + 1, single, 1, err);
}

/* What the tensors after a frame go into (borrowed). */
typedef struct holder {
    tnio_chain *chain;
    tnio_network *network;
} holder;

static tnio_status add_part(tnio_document *whole, const part *item, holder *last,
                            tnio_error **err) {
    SCOPED(value, description);
    SCOPED(document, alone);
    TRY(part_restore(item, tnio_document_context(whole), &description, &alone, err));
    const tnio_value *keys = part_subject(description, item->kind);
    tnio_tensor *tensor = tnio_document_tensor_at(alone, 0);
    switch (item->kind) {
    case ATTRIBUTES:
        TRY(tnio_value_set_copy(tnio_document_types(whole), tnio_document_types(alone), err));
        return tnio_value_set_copy(tnio_document_attributes(whole), tnio_document_attributes(alone),
                                   err);
    case FRAME:
        last->chain = tnio_document_chain_at(alone, 0);
        return tnio_document_add_chain(whole, item->path, last->chain, err);
    case GRAPH:
        last->network = tnio_document_network_at(alone, 0);
        TRY(graph_add_edges(last->network, keys, err));
        return tnio_document_add_network(whole, item->path, last->network, err);
    case SITE:
        return add_site(last->chain, item, tnio_document_chain_at(alone, 0), err);
    case WEIGHTS:
        return tnio_chain_set_weights(last->chain, item->index, tensor, err);
    case NODE:
        return graph_add_node(last->network, keys, tensor, err);
    case EDGE_WEIGHTS:
        return graph_add_weights(last->network, item->index, keys, tensor, err);
    default:
        return tnio_document_add_from(whole, item->path, alone, 0, err);
    }
}

static tnio_status check_complete(const part_list *all, const part *frame, tnio_error **err) {
    for (part site = {.kind = member_of(frame->kind), .path = frame->path};
         site.index < frame->num_sites; site.index++) {
        if (!parts_find(all, &site)) {
            return fail_unowned(site, err);
        }
    }
    return TNIO_OK;
}

static tnio_status assemble(tnio_context *ctx, const part_list *mine, const part_list *all,
                            merged *out, tnio_error **err) {
    holder last = {0};
    TRY(tnio_document_new(ctx, &out->document, err));
    for (int64_t i = 0; i < parts_count(all); i++) {
        const part *item = parts_at(all, i);
        if (i > 0 && same_place(parts_at(all, i - 1), item)) {
            continue;
        }
        if (item->kind == FRAME || item->kind == GRAPH) {
            TRY(check_complete(all, item, err));
        }
        TRY(add_part(out->document, item, &last, err));
        const part *own = parts_find(mine, item);
        const tnio_tensor *tensor = own && own->is_sent ? own->tensor : NULL;
        buffer_append(&out->tensors, &tensor, item->kind >= SITE ? sizeof(tnio_tensor *) : 0);
    }
    return out->tensors.failed ? FAIL_MEMORY(err) : TNIO_OK;
}

/* Every rank may have the attributes, which may be large, so only the lowest such rank sends them.
 */
static tnio_status choose_sender_of_attributes(const team *crew, part_list *mine,
                                               tnio_error **err) {
    bool has_any = parts_count(mine) > 0 && parts_at(mine, 0)->kind == ATTRIBUTES;
    SCOPED_BUFFER(offer);
    SCOPED_BUFFER(offers);
    buffer_append(&offer, &crew->rank, has_any ? sizeof crew->rank : 0);
    TRY(team_gather(crew, &offer, &offers, err));
    if (has_any) {
        parts_at(mine, 0)->is_sent = *(const int *)offers.data == crew->rank;
    }
    return TNIO_OK;
}

tnio_status merge(const team *crew, const tnio_document *document, int64_t num_owned,
                  tnio_tensor *const *owned, merged *out, tnio_error **err) {
    tnio_context *ctx = tnio_document_context(document);
    SCOPED_PARTS(mine);
    SCOPED_PARTS(all);
    SCOPED_BUFFER(sent);
    SCOPED_BUFFER(received);
    AGREE(crew, parts_cut(document, num_owned, owned, crew->rank, &mine, err), err);
    TRY(choose_sender_of_attributes(crew, &mine, err));
    parts_pack(&mine, &sent);
    TRY(team_gather(crew, &sent, &received, err));
    AGREE(crew, parts_unpack(&received, &all, err), err);
    AGREE(crew, check_owners(&all, err), err);
    AGREE(crew, check_mine(ctx, &mine, &all, err), err);
    AGREE(crew, assemble(ctx, &mine, &all, out, err), err);
    AGREE(crew, check_borders(out->document, document, &mine, err), err);
    return TNIO_OK;
}
