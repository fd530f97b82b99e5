/* What a document holds at a path. Code that depends on the class of an object switches over it
 * without a default, so that the compiler lists every place that a new class must reach. */
#pragma once

#include "core/model/network.h"

typedef enum object_class { OBJECT_TENSOR, OBJECT_CHAIN, OBJECT_NETWORK } object_class;

typedef struct kind_facts {
    const char *name;   /* in files */
    const char *phrase; /* in messages */
    object_class class;
    uint32_t holds; /* the bit by which a format accepts it */
} kind_facts;

enum { NUM_KINDS = TNIO_NETWORK + 1 };
extern const kind_facts object_kinds[NUM_KINDS];

/* The handles of the other classes are NULL. */
typedef struct object {
    char *path;
    object_class class;
    tnio_tensor *tensor;
    tnio_chain *chain;
    tnio_network *network;
} object;

/* These two leave the path alone. */
object object_retain(object self);
void object_clear(object *self);
#define SCOPED_OBJECT(name) __attribute__((cleanup(object_clear))) object name = {0}
/* Replaces `out` by one whose parts can be replaced without changing `self`. It borrows the path.
 */
tnio_status object_copy(const object *self, object *out, tnio_error **err);

/* Such as TNIO_MPS. */
int32_t object_kind(const object *self);
/* Such as "an MPS". */
const char *object_phrase(const object *self);
tnio_symmetry *object_symmetry(const object *self);
/* Its own, which a lone tensor does not have apart from those of its one site: NULL. */
tnio_value *object_attributes(const object *self);

/* Its parts are places for tensors: first the sites, which are never empty, and then the weights of
 * each bond. A lone tensor is one site, and a network's are its nodes. */
int64_t object_num_sites(const object *self);
int64_t object_num_parts(const object *self);
tnio_tensor **object_part(const object *self, int64_t part);
/* Appends `before` and such as "site 3", or nothing for a lone tensor. */
void object_append_part(const object *self, int64_t part, const char *before, buffer *out);
/* Fails unless its symmetry and all its parts have their plugins. It builds their tables. */
tnio_status object_check_plugins(const object *self, tnio_error **err);
/* tensor_build_table for each of its parts. */
tnio_status object_build_tables(const object *self, tnio_error **err);
