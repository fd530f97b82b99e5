#include "plugins/formats/hdf5/common/survey.h"

extern const tnio_format hdf5_format, h5plain_format, tenpy_format, itensor_format, yastn_format;
extern const tnio_step tenpy_forms_step, tenpy_qubits_step, tenpy_sites_step;
extern const h5_dialect hdf5_dialect, tenpy_dialect, itensor_dialect, yastn_dialect;

const h5_dialect *const h5_dialects[] = {&hdf5_dialect, &tenpy_dialect, &itensor_dialect,
                                         &yastn_dialect, NULL};

TNIO_LINKED_PLUGIN(hdf5, TNIO_PLUGIN_VERSION, &hdf5_format, &h5plain_format, &tenpy_format,
                   &itensor_format, &yastn_format, &tenpy_forms_step, &tenpy_qubits_step,
                   &tenpy_sites_step)
