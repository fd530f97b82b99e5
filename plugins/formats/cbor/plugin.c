/* The formats that are built on CBOR. */
#include <tnio/format.h>

TNIO_LINKED_PLUGIN(cbor, TNIO_PLUGIN_VERSION, NULL)
