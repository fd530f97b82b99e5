/* Reading a document's types (docs/formats/trees.md). A node of them is a map of its members'
 * nodes, with what it says of itself under TYPE_INFO. Any node may be NULL, or anything, since it
 * is from a file. */
#pragma once

#include "support/buffer.h"
#include "support/members.h"

#define TYPE_INFO "."
#define TYPE_INCOMPLETE "incomplete"

static inline const tnio_value *type_info(const tnio_value *node) {
    return tnio_value_get(node, TYPE_INFO);
}

static inline const char *type_of(const tnio_value *node) {
    return text_member(type_info(node), "type");
}

/* The length of the member's name with which `path`, which has no leading slash, starts. A name may
 * hold slashes, so it is the shortest that `node` has, and else the first part. `member` gets that
 * member's node, or NULL. */
int64_t types_split(const tnio_value *node, const char *path, const tnio_value **member);
/* The node at an object's path, or NULL. */
const tnio_value *types_at(const tnio_value *root, const char *path);

/* Counts the states that are held as their parts, and so are no chains, and appends ", " and the
 * path of each to `paths`. */
int64_t types_list_states(const tnio_value *root, buffer *paths);
