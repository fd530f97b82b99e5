#include "support/manifest.h"

#include <stdbool.h>
#include <string.h>

#include "support/checked.h"
#include "support/fail.h"

tnio_status check_manifest_size(const tnio_context *ctx, uint64_t size, int64_t max_size,
                                tnio_error **err) {
    int64_t limit = min_i64(tnio_context_limit(ctx, "max_manifest_bytes"), max_size);
    if (size > (uint64_t)limit) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "a manifest of %" PRIu64 " bytes is past the limit max_manifest_bytes (%" PRId64
                    ")",
                    size, limit);
    }
    return TNIO_OK;
}

static bool nests_deeper(const tnio_value *value, int64_t levels) {
    int32_t type = tnio_value_type(value);
    if (type != TNIO_LIST && type != TNIO_MAP) {
        return false;
    }
    bool deeper = levels <= 0;
    for (int64_t i = 0, count = tnio_value_count(value); !deeper && i < count; i++) {
        deeper = nests_deeper(tnio_value_at(value, i), levels - 1);
    }
    return deeper;
}

tnio_status check_manifest_nesting(const tnio_context *ctx, const tnio_value *manifest,
                                   tnio_error **err) {
    int64_t levels = tnio_context_limit(ctx, "max_nesting");
    if (nests_deeper(manifest, levels)) {
        return FAIL(err, TNIO_ERR_LIMIT,
                    "the manifest would be nested deeper than %" PRId64
                    " levels (the limit max_nesting)",
                    levels);
    }
    return TNIO_OK;
}

tnio_status print_manifest(const tnio_context *ctx, const tnio_value *manifest, int64_t max_size,
                           char **out, tnio_error **err) {
    TRY(check_manifest_nesting(ctx, manifest, err));
    TRY(tnio_value_print(manifest, TNIO_JSON_EXACT, out, err));
    return check_manifest_size(ctx, strlen(*out), max_size, err);
}
