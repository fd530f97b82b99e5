/* Creating a file and what is in it, with nothing that varies between two saves. Ids that come back
 * are the caller's to close. Numbers are given in host order, and stored little-endian. */
#pragma once

#include "plugins/formats/hdf5/common/read.h"

typedef struct h5_writer {
    tnio_job *job;
    h5_file *file;
    int fd;        /* borrowed */
    bool is_final; /* else the core copies the file, and counts those bytes as progress */
    bool compress; /* the caller's to set, after h5_writer_begin */
    hid_t group_creation, link_creation;
} h5_writer;

/* The bytes in a chunk of a compressed dataset, at most. */
enum { COMPRESSED_CHUNK_SIZE = 1 << 18 };
enum { DEFLATE_LEVEL = 4 };
/* The bytes of the smallest dataset that is compressed. Its index of chunks takes half of this. */
enum { WORTH_COMPRESSING = 1 << 12 };

/* Takes the output's empty file. h5_writer_open then starts it, or opens what the caller has put
 * into `fd` meanwhile. `tune` may be NULL; see h5_file_write. */
tnio_status h5_writer_begin(h5_writer *self, tnio_job *job, tnio_output *output, tnio_error **err);
tnio_status h5_writer_open(h5_writer *self, herr_t (*tune)(hid_t access), tnio_error **err);
/* Reports progress and a failed write. Call it outside a session, as it calls the host. */
tnio_status h5_writer_advance(const h5_writer *self, int64_t size, tnio_error **err);
/* Releases `self`, whatever has failed. A save ends with h5_file_finish before it. */
void h5_writer_clear(h5_writer *self);
#define SCOPED_WRITER(name) __attribute__((cleanup(h5_writer_clear))) h5_writer name = {0}
/* Closes an id in a session of its own, for ids that are held while numbers are fetched. */
void h5_release(hid_t *id);
#define HELD_ID(name) __attribute__((cleanup(h5_release))) hid_t name = H5I_INVALID_HID

/* The rest needs a session. */

/* Types in a file, to be closed. The first is negative for a code that h5_type_of_code lacks. Text
 * is UTF-8 or ASCII, and `size` counts its NUL or is H5T_VARIABLE. */
hid_t h5_stored_type(const char *code);
hid_t h5_text_type(size_t size, H5T_cset_t characters);

tnio_status h5_create_group(const h5_writer *self, hid_t parent, const char *name, hid_t *out,
                            tnio_error **err);
/* A further name for the object at the path `target` from `base`. */
tnio_status h5_link(const h5_writer *self, hid_t base, const char *target, hid_t parent,
                    const char *name, tnio_error **err);
/* Its space is allocated at once, unless it is compressed. Rank 0 is a scalar. */
tnio_status h5_create_dataset(const h5_writer *self, hid_t parent, const char *name, hid_t type,
                              const h5_array *array, hid_t *out, tnio_error **err);
/* Creates a dataset and fills it from `data`, whose type is `in_memory`. `out` may be NULL. */
tnio_status h5_write_dataset(const h5_writer *self, hid_t parent, const char *name, hid_t type,
                             hid_t in_memory, const h5_array *array, const void *data, hid_t *out,
                             tnio_error **err);
/* The same for numbers of a NumPy code. */
tnio_status h5_write_numbers(const h5_writer *self, hid_t parent, const char *name,
                             const char *code, int rank, const int64_t *shape, const void *data,
                             hid_t *out, tnio_error **err);
/* Fills `count` indices of a dataset's first axis. */
tnio_status h5_write_rows(const h5_writer *self, hid_t dataset, const h5_array *array,
                          int64_t first, int64_t count, hid_t in_memory, const void *data,
                          tnio_error **err);
/* A scalar dataset, and a scalar attribute, of a type from h5_text_type. `out` may be NULL. */
tnio_status h5_write_text(const h5_writer *self, hid_t parent, const char *name, hid_t type,
                          const char *text, hid_t *out, tnio_error **err);
tnio_status h5_set_text(const h5_writer *self, hid_t object, const char *name, hid_t type,
                        const char *text, tnio_error **err);
/* An attribute of `count` elements, or a scalar one if that is negative. */
tnio_status h5_set_attribute(const h5_writer *self, hid_t object, const char *name, hid_t type,
                             hid_t in_memory, int64_t count, const void *data, tnio_error **err);
tnio_status h5_set_integer(const h5_writer *self, hid_t object, const char *name, int64_t value,
                           tnio_error **err);
