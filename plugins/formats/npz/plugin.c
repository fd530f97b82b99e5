#include "plugins/formats/npz/formats.h"

TNIO_LINKED_PLUGIN(npz, TNIO_PLUGIN_VERSION, &npz_format, &npy_format, &dense_format, &tenet_format)
