/* The formats that are built on CBOR. */
#include "plugins/formats/cbor/ariadnetor/ariadnetor.h"
#include "plugins/formats/cbor/native/native.h"

TNIO_LINKED_PLUGIN(cbor, TNIO_PLUGIN_VERSION, &stream_format, &ariadnetor_format)
