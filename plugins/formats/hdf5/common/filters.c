#include "plugins/formats/hdf5/common/filters.h"

enum { FILTER_LZF = 32000 };

/* Unlike H5Zfilter_avail, this loads no plugin. */
static bool can_decode(H5Z_filter_t filter) {
    unsigned abilities = 0;
    return H5Zget_filter_info(filter, &abilities) >= 0 &&
           (abilities & H5Z_FILTER_CONFIG_DECODE_ENABLED);
}

bool h5_reads_filter(H5Z_filter_t filter) {
    bool is_built_in = filter >= H5Z_FILTER_DEFLATE && filter <= H5Z_FILTER_SCALEOFFSET;
    return (is_built_in || filter == FILTER_LZF) && can_decode(filter);
}

#ifdef HAVE_LIBLZF
#include <limits.h>
#include <lzf.h>

/* Three bytes repeat up to 264. */
enum { MAX_EXPANSION = 88 };

static size_t run_lzf(bool decodes, size_t size, size_t room, size_t *capacity, void **data) {
    void *result = size <= UINT_MAX && room <= UINT_MAX ? H5allocate_memory(room, false) : NULL;
    size_t length = 0;
    if (result) {
        length = (decodes ? lzf_decompress : lzf_compress)(*data, (unsigned)size, result,
                                                           (unsigned)room);
    }
    H5free_memory(length ? *data : result);
    if (length) {
        *data = result;
        *capacity = room;
    }
    return length;
}

/* It also encodes, since a host that shares libhdf5 finds this filter in place of its plugin. */
static size_t filter_lzf(unsigned flags, size_t count, const unsigned settings[], size_t size,
                         size_t *capacity, void **data) {
    if (!(flags & H5Z_FLAG_REVERSE)) {
        return run_lzf(false, size, size, capacity, data);
    }
    /* h5py records the size of a chunk, to which an earlier filter may have added. */
    size_t most = size < UINT_MAX / MAX_EXPANSION ? size * MAX_EXPANSION : UINT_MAX;
    size_t recorded = count > 2 && settings[2] < most ? settings[2] : 0;
    size_t length = recorded ? run_lzf(true, size, recorded, capacity, data) : 0;
    return length ? length : run_lzf(true, size, most, capacity, data);
}

void h5_provide_lzf(void) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = FILTER_LZF,
                                     .encoder_present = 1,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = filter_lzf};
    if (!can_decode(FILTER_LZF)) {
        H5Zregister(&lzf);
    }
}
#else
void h5_provide_lzf(void) {
}
#endif
