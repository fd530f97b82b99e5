#include "support/suggestion.h"

#include <string.h>

#include "support/checked.h"

enum { LONGEST_NAME = 64 };

/* Edits that turn one into the other, ignoring case and taking "-" for "_". */
static int64_t edit_distance(const char *a, const char *b) {
    int64_t length = (int64_t)strlen(b);
    if (strlen(a) > LONGEST_NAME || length > LONGEST_NAME) {
        return INT64_MAX;
    }
    int64_t row[LONGEST_NAME + 1] = {0};
    for (int64_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (; *a; a++) {
        int64_t diagonal = row[0]++;
        for (int64_t j = 1; j <= length; j++) {
            bool same = (*a | 0x20) == (b[j - 1] | 0x20) || (*a == '-' && b[j - 1] == '_');
            int64_t best = min_i64(diagonal + !same, min_i64(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

void suggestion_offer(suggestion *self, const char *name) {
    int64_t distance = edit_distance(self->typed, name);
    bool close = distance <= min_i64((int64_t)strlen(name) / 2, 3);
    if (close && (!self->nearest || distance < self->distance)) {
        self->nearest = name;
        self->distance = distance;
    }
    buffer_printf(&self->all, "%s%s", self->all.size ? ", " : "", name);
}

tnio_status suggestion_fail(suggestion *self, tnio_status status, const char *what,
                            tnio_error **err) {
    if (self->nearest) {
        set_error(err, status, "unknown %s \"%s\"; did you mean \"%s\"?", what, self->typed,
                  self->nearest);
    } else {
        set_error(err, status, "unknown %s \"%s\"; the choices are: %s", what, self->typed,
                  self->all.size ? buffer_text(&self->all) : "none");
    }
    buffer_clear(&self->all);
    return status;
}
