/* The vtable of the native format `cbor`. */
#include "plugins/formats/cbor/native/native.h"

#include "plugins/formats/cbor/native/layout.h"

static const tnio_option chunk_size_option = {
    .struct_size = sizeof(tnio_option),
    .when = TNIO_ON_SAVE,
    .name = LAYOUT_CHUNK_KEY,
    .values = "64..1048576", /* MIN_CHUNK_SIZE to MAX_CHUNK_SIZE */
    .default_value = "65536",
    .help = "the bytes that one checksum covers",
};

const tnio_format stream_format = {
    .struct_size = sizeof(tnio_format),
    .flags = TNIO_FORMAT_READS_PIPES | TNIO_FORMAT_WRITES_IN_ORDER | TNIO_FORMAT_HAS_CHECKSUMS |
             TNIO_FORMAT_HOLDS_NETWORKS,
    .interface = TNIO_FORMAT_INTERFACE,
    .id = "cbor",
    .alias = ".tnio",
    .summary = "tnio's own stream: any document, with checksums",
    /* Without the magic's line endings, so that a file in which they were converted gets here. */
    .signatures = (const char *const[]){"0:89544e494f", NULL},
    .options = (const tnio_option *const[]){&chunk_size_option, NULL},
    .open = stream_open,
    .save = stream_save,
    .save_share = stream_save_share,
};
