#include "plugins/formats/npz/zip/zip.h"

#include <zlib.h>

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#define UPDATE_CRC libdeflate_crc32
#else
#define UPDATE_CRC (uint32_t) crc32_z
#endif

uint32_t zip_crc(uint32_t crc, const void *data, int64_t size) {
    /* Both libraries start afresh when given NULL, which an empty part may be. */
    return size > 0 ? UPDATE_CRC(crc, data, (size_t)size) : crc;
}

uint32_t zip_crc_join(uint32_t first, uint32_t second, int64_t second_size) {
    return (uint32_t)crc32_combine(first, second, (z_off_t)second_size);
}
