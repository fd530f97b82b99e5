/* The numbers of the ZIP format, from PKWARE's APPNOTE.TXT, and its checksum. */
#pragma once

#include <stdint.h>

enum {
    ZIP_LOCAL_HEADER = 0x04034b50,
    ZIP_DESCRIPTOR = 0x08074b50,
    ZIP_CENTRAL_HEADER = 0x02014b50,
    ZIP64_END = 0x06064b50,
    ZIP64_LOCATOR = 0x07064b50,
    ZIP_END = 0x06054b50
};
enum { ZIP_ALIGNMENT = 64 }; /* of the stored members that we write */
enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };
enum { ZIP_LOCAL_HEADER_SIZE = 30, ZIP_EXTRA_HEAD_SIZE = 4 };
enum { ZIP_FLAG_ENCRYPTED = 1 << 0, ZIP_FLAG_DESCRIPTOR = 1 << 3, ZIP_FLAG_UTF8 = 1 << 11 };
enum { ZIP_EXTRA_ZIP64 = 0x0001, ZIP_EXTRA_ALIGNMENT = 0xa11e };

/* A field with all its bits set means that the value is in a ZIP64 record. */
#define ZIP_MAX_16 INT64_C(0xffff)
#define ZIP_MAX_32 INT64_C(0xffffffff)

/* Replaces each of `values` that is ZIP_MAX_32 with the next integer of the ZIP64 field among the
 * `extra` fields, if there is one. One of 2^63 or more comes out negative. */
void zip_widen(const unsigned char *extra, int64_t size, int64_t count, int64_t *values);

/* Continues a CRC-32, which starts at 0. */
uint32_t zip_crc(uint32_t crc, const void *data, int64_t size);
/* The CRC-32 of two runs of bytes, from that of each. */
uint32_t zip_crc_join(uint32_t first, uint32_t second, int64_t second_size);
