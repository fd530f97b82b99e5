#include "support/types.h"

#include <string.h>

enum { MAX_NAME = 4096 };

int64_t types_split(const tnio_value *node, const char *path, const tnio_value **member) {
    char name[MAX_NAME + 1];
    size_t first = strcspn(path, "/");
    *member = NULL;
    for (size_t length = first; node && length <= MAX_NAME;
         length += 1 + strcspn(path + length + 1, "/")) {
        memcpy(name, path, length);
        name[length] = '\0';
        *member = tnio_value_get(node, name);
        if (*member) {
            return (int64_t)length;
        }
        if (!path[length]) {
            break;
        }
    }
    return (int64_t)first;
}

const tnio_value *types_at(const tnio_value *root, const char *path) {
    const tnio_value *node = root;
    while (node && path[0] && path[1]) {
        path += 1 + types_split(node, path + 1, &node);
    }
    return node;
}

static int64_t list_states(const tnio_value *node, buffer *path, buffer *paths) {
    if (int_member(tnio_value_get(type_info(node), "details"), "state")) {
        buffer_printf(paths, ", %s", path->size ? buffer_text(path) : "/");
        return 1;
    }
    int64_t count = 0;
    int64_t length = path->size;
    for (int64_t i = 0; tnio_value_key(node, i); i++) {
        if (tnio_value_at(node, i) != type_info(node)) {
            buffer_printf(path, "/%s", tnio_value_key(node, i));
            count += list_states(tnio_value_at(node, i), path, paths);
            buffer_truncate(path, length);
        }
    }
    return count;
}

int64_t types_list_states(const tnio_value *root, buffer *paths) {
    SCOPED_BUFFER(path);
    return list_states(root, &path, paths);
}
