/* The filters that tnio lets libhdf5 run. Needs a session. */
#pragma once

#include <hdf5.h>
#include <stdbool.h>

/* Registers h5py's lzf, unless the host has. libhdf5 forgets it when it is shut down. */
void h5_provide_lzf(void);
/* Any other filter would make libhdf5 search for a plugin, and load it. */
bool h5_reads_filter(H5Z_filter_t filter);
