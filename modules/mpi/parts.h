/* A document cut into parts that can be sent and compared one by one. Each is the description of a
 * small document that holds that part alone. */
#pragma once

#include "modules/mpi/team.h"

/* Within an object, in the order of tnio_document_list_tensors. A FRAME is a chain without sites,
 * and a GRAPH a network without nodes. Those from SITE on are each one tensor. */
typedef enum part_kind {
    ATTRIBUTES,
    FRAME,
    GRAPH,
    SITE,
    WEIGHTS,
    NODE,
    EDGE_WEIGHTS,
    TENSOR
} part_kind;

typedef struct part {
    part_kind kind;
    int rank;          /* that described it */
    int64_t index;     /* of a site, bond, node or edge */
    int64_t num_sites; /* of its chain, or the nodes of its network */
    bool is_sent;      /* a tensor by its owner, a frame by that of the first site or node */
    bool follows_skip; /* a site whose left neighbour is a stand-in */
    const char *path;  /* borrowed */
    const char *text;  /* owned by the list that parts_cut filled, else borrowed */
    const tnio_tensor *tensor; /* borrowed; NULL if it was received */
} part;

typedef struct part_list {
    buffer items; /* in the order of a document: by path, kind and index */
    bool owns_texts;
} part_list;

void part_list_clear(part_list *self);
#define SCOPED_PARTS(name) __attribute__((cleanup(part_list_clear))) part_list name = {0}

static inline int64_t parts_count(const part_list *self) {
    return BUFFER_COUNT(&self->items, part);
}

static inline part *parts_at(const part_list *self, int64_t index) {
    return (part *)self->items.data + index;
}

/* Every part of `document` but the stand-ins. */
tnio_status parts_cut(const tnio_document *document, int64_t num_owned, tnio_tensor *const *owned,
                      int rank, part_list *out, tnio_error **err);
/* Its description, and the small document again, without numbers. */
tnio_status part_restore(const part *self, tnio_context *ctx, tnio_value **description,
                         tnio_document **out, tnio_error **err);
/* The map in a part's description that stands for it. */
tnio_value *part_subject(tnio_value *description, part_kind kind);
/* The ends of an edge that do not lie on stand-ins. */
int64_t count_known_ends(const tnio_network *network, int64_t edge);

/* Appends those that are sent. The unpacked ones borrow from `bytes`. */
void parts_pack(const part_list *self, buffer *out);
tnio_status parts_unpack(const buffer *bytes, part_list *out, tnio_error **err);

bool same_place(const part *a, const part *b);
/* One for the same place, or NULL. */
const part *parts_find(const part_list *self, const part *place);
/* Such as "site 3 of /psi". It lives as long as `storage`. */
const char *part_name(const part *self, buffer *storage);

/* Appends a site of `source` with its roles and exponents. */
tnio_status append_site(tnio_chain *target, const tnio_chain *source, int64_t index,
                        tnio_error **err);
tnio_status copy_channels(tnio_chain *target, int64_t to, const tnio_chain *source, int64_t from,
                          tnio_error **err);
