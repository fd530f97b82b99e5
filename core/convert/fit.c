#include "core/convert/fit.h"
tnio_status document_fit(tnio_job *job, const tnio_document *self,
                         const tnio_capabilities *capabilities, bool is_foreign,
                         tnio_document **out, tnio_error **err) {
    (void)job, (void)is_foreign;
    if (capabilities && (capabilities->needs & TNIO_NEEDS_DENSE)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "reshaping is not available");
    }
    return document_select(self, NULL, out, err);
}
