/* The vtable of the ariadnetor format. */
#include "plugins/formats/cbor/ariadnetor/ariadnetor.h"

static const tnio_capabilities capabilities = {
    .struct_size = sizeof(tnio_capabilities),
    .holds = TNIO_HOLDS_MPS | TNIO_HOLDS_RAW_SITES,
    .needs = TNIO_NEEDS_ALL_BLOCKS | TNIO_NEEDS_SORTED_SECTORS | TNIO_NEEDS_ONE_SCALAR |
             TNIO_NEEDS_SITE_AXES | TNIO_NEEDS_NO_WEIGHTS | TNIO_NEEDS_NO_PREFACTOR,
    /* A neutral left edge, since ariadnetor finds no overlap of states whose left edges differ. */
    .prefers = TNIO_NEEDS_SITE_DIRECTIONS | TNIO_NEEDS_COLUMN_MAJOR | TNIO_NEEDS_NEUTRAL_LEFT |
               TNIO_NEEDS_TRUE_FORM,
    .scalars = ariadnetor_scalar_ids,
    .kinds = (const char *const[]){"tnio.u1", "tnio.zn(2)", NULL},
};

const tnio_format ariadnetor_format = {
    .struct_size = sizeof(tnio_format),
    .flags = TNIO_FORMAT_READS_PIPES | TNIO_FORMAT_WRITES_IN_ORDER,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "ariadnetor",
    .alias = ".mps",
    .summary = "one finite MPS, as the Rust library ariadnetor saves it",
    .signatures = (const char *const[]){"0:41524941444d5053", NULL},
    .capabilities = &capabilities,
    .open = ariadnetor_open,
    .save = ariadnetor_save,
};
