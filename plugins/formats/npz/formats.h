/* The formats of the npz plugin. */
#ifndef TNIO_NPZ_FORMATS_H
#define TNIO_NPZ_FORMATS_H

#include <tnio/format.h>

extern const tnio_format dense_format;

#endif
