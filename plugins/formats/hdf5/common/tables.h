/* A value that is one number or text, or an even table of them, as a dataset or an attribute. */
#pragma once

#include "plugins/formats/hdf5/common/write.h"

typedef struct h5_table {
    const tnio_value *value;
    const tnio_value
        *info; /* of its type (docs/formats/trees.md), which may give a dtype; may be NULL */
    bool is_attribute;
    bool has_variable_text; /* else texts are padded to the longest, unless the dtype is "O" */
} h5_table;

/* Whether it is a complex number, which is spelled {"real", "imag"}. Needs no session. */
bool h5_is_complex(const tnio_value *value);
/* Sets `*is_written` unless the value has no such form. Needs a session. */
tnio_status h5_write_table(const h5_writer *writer, hid_t parent, const char *name,
                           const h5_table *table, bool *is_written, tnio_error **err);
