/* Chooses the plugin that encodes and decodes parts. */
#include "modules/run/table.h"

/* It has PART_FORMAT as its alias, so it is found by that if no plugin has that id. */
#define SECOND_CHOICE "parquet.python"

static tnio_status prepare(const tnio_table_format *format, tnio_error **err) {
    return HAS_MEMBER(format, tnio_table_format, prepare) && format->prepare ? format->prepare(err)
                                                                             : TNIO_OK;
}

tnio_status find_part_format(tnio_context *ctx, const tnio_table_format **out, tnio_error **err) {
    const void *format = NULL;
    SCOPED(error, first);
    if (tnio_context_find(ctx, TNIO_TABLE_INTERFACE, PART_FORMAT, &format, &first) ==
            TNIO_ERR_PLUGIN &&
        tnio_context_find(ctx, TNIO_TABLE_INTERFACE, SECOND_CHOICE, &format, NULL) != TNIO_OK) {
        fail_at(&first,
                "trajectories need the plugin " PART_FORMAT " (see docs/reference/plugins.md)");
    }
    if (!format) {
        return pass_error(err, &first);
    }
    tnio_status status = prepare(format, err);
    if (status != TNIO_OK && first) {
        fail_at(err, "%s; build it again, or go without it", tnio_error_message(first));
    }
    *out = status == TNIO_OK ? format : NULL;
    return status;
}
