/* The lists that options take, such as "Nf, Sz". */
#pragma once

#include "core/base/base.h"

typedef struct text_list {
    char *text;
    char **items; /* point into `text` */
    int64_t count;
} text_list;

/* Gives at least one item. Items may be empty, and lose the blanks around them. */
tnio_status text_list_split(text_list *self, const char *text, char separator, tnio_error **err);
void text_list_clear(text_list *self);
#define SCOPED_TEXT_LIST(name) __attribute__((cleanup(text_list_clear))) text_list name = {0}
