/* The formats of the npz plugin. */
#pragma once

#include <tnio/format.h>

extern const tnio_format dense_format;
extern const tnio_format tenet_format;
extern const tnio_format npy_format;
extern const tnio_format npz_format;

extern const tnio_option npz_compress_option;
