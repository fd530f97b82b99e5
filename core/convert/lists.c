#include "core/convert/lists.h"

tnio_status text_list_split(text_list *self, const char *text, char separator, tnio_error **err) {
    self->text = strdup(text);
    self->items = allocate_array((int64_t)strlen(text) + 1, sizeof *self->items);
    TRY_MEMORY(self->text && self->items, err);
    for (char *rest = self->text; rest;) {
        self->items[self->count++] = trim(strsep(&rest, (char[]){separator, '\0'}));
    }
    return TNIO_OK;
}

void text_list_clear(text_list *self) {
    free(self->text);
    free(self->items);
    *self = (text_list){0};
}
