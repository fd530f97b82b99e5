#include "modules/mps/kernels.h"

extern const kernel_source lapack_kernels;
extern const tnio_step schmidt_form_step, invert_weights_step, impose_symmetry_step;

TNIO_LINKED_PLUGIN(lapack, TNIO_PLUGIN_VERSION, &lapack_kernels, &schmidt_form_step,
                   &invert_weights_step, &impose_symmetry_step)
