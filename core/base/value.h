/* The members of a value, so that the model can embed attributes. The children of a list or map lie
 * in one array. */
#pragma once

#include "core/base/base.h"

struct tnio_value {
    uint16_t type : 4;
    uint16_t depth : 12; /* 0 only for a root from tnio_value_new */
    /* Where parsed text had it, from 1. A map's member is where its key is. */
    uint16_t column;
    uint32_t line;
    union {
        int64_t integer;
        uint64_t bits;
        double real;
        char *text;
        struct children *children; /* NULL when there are none */
    };
};

#define EMBEDDED_VALUE(value_type) ((tnio_value){.type = (value_type), .depth = 1})

/* Frees what it holds and makes it null. */
void value_clear(tnio_value *self);
/* A deep copy in which the keys of every map are sorted. */
tnio_status value_set_sorted_copy(tnio_value *self, const tnio_value *other, tnio_error **err);
/* A flag of value_parse: give each value its line and column. */
enum { VALUE_WITH_PLACES = 1 << 16 };
/* Reads the usual JSON, which ends in a NUL, many times faster than libfyaml. False leaves
 * anything else, and the wording of all faults, to that; `*err` is then set only without memory. */
bool value_scan(const char *text, int64_t size, int32_t flags, int64_t max_nesting, tnio_value *out,
                tnio_error **err);
/* As tnio_value_parse. */
tnio_status value_parse(const char *text, int64_t size, int32_t flags, const limits *most,
                        tnio_value **out, tnio_error **err);
/* The lists and maps on the longest way down, itself included. */
int64_t value_nesting(const tnio_value *self);
