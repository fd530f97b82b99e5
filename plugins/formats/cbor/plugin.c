/* The formats that are built on CBOR. */
#include "ariadnetor.h"
#include "stream.h"

TNIO_LINKED_PLUGIN(cbor, TNIO_PLUGIN_VERSION, &stream_format, &ariadnetor_format)
