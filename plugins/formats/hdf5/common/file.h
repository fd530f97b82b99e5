/* HDF5 files, and the rules for calling libhdf5 at all.
 *
 * Every call into libhdf5, and to any h5_ function but those that open, retain or release a file,
 * happens inside H5_SESSION. That holds this plugin's lock, as libhdf5 need not be thread-safe, and
 * keeps it from printing. The lock cannot cover the host's own calls. Declare a session before the
 * ids that it closes. Sessions nest. A fork waits for them, so none may call the host's code. */
#pragma once

#include <hdf5.h>

#include "support/support.h"

typedef struct h5_session {
    bool silenced;
    H5E_auto2_t handler;
    void *handler_data;
} h5_session;

h5_session h5_enter(void);
void h5_leave(h5_session *session);
#define H5_SESSION() __attribute__((cleanup(h5_leave), unused)) h5_session session = h5_enter()

/* Closes an id of any kind, unless it is negative. */
void h5_close(hid_t *id);
#define SCOPED_ID(name) __attribute__((cleanup(h5_close))) hid_t name = H5I_INVALID_HID

typedef struct h5_file h5_file;

/* For reading. It retains the input, which must not be a pipe. */
tnio_status h5_file_open(tnio_context *ctx, tnio_input *input, h5_file **out, tnio_error **err);
/* For writing to a borrowed descriptor: a new file if it is empty, else the one that it holds. New
 * objects have the 1.8 format, and the root no times. `tune` may adjust the access list. */
tnio_status h5_file_write(tnio_context *ctx, int fd, herr_t (*tune)(hid_t access), h5_file **out,
                          tnio_error **err);
/* A failed write or look-up shows only here, so check between objects and at the end. */
tnio_status h5_file_check(const h5_file *self, tnio_error **err);
/* Closes a file being written, and checks it. Every id in it must be closed first. */
tnio_status h5_file_finish(h5_file *self, tnio_error **err);
h5_file *h5_file_retain(h5_file *self);
/* Takes an `h5_file *` or NULL; typed for tnio_reader. */
void h5_file_release(void *self);

static inline void scoped_h5_file(h5_file **variable) {
    h5_file_release(*variable);
}
#define SCOPED_FILE(name) __attribute__((cleanup(scoped_h5_file))) h5_file *name = NULL

/* Records that an object that may be a state could not be read. */
void h5_file_miss_object(h5_file *self);
bool h5_file_lacks_object(const h5_file *self);

hid_t h5_file_id(const h5_file *self);
tnio_context *h5_file_context(const h5_file *self);
/* NULL for a file being written. */
tnio_input *h5_file_input(const h5_file *self);
int64_t h5_file_size(const h5_file *self);
/* Reads a range that the input has, sharing what libhdf5 has read near it. */
tnio_status h5_file_read(const h5_file *self, int64_t offset, int64_t size, void *data,
                         tnio_error **err);
/* A link access list that refuses to leave the file. */
hid_t h5_file_links(const h5_file *self);
/* The transfer list for `size` bytes. libhdf5's own clears a megabyte for each change of type. */
hid_t h5_file_transfer(const h5_file *self, int64_t size);

/* Fails with a printf-style action and the cause: a failure of the system if there was one, else
 * libhdf5's own. Call it straight after the call that failed, or use H5_TRY. */
tnio_status h5_fail(const h5_file *file, tnio_error **err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* For a look-up of `name` that just failed and counts as "absent": keeps the cause for
 * h5_file_check, unless it is only that a parent group is missing. */
void h5_defer_failure(const h5_file *file, const char *name);
/* For data that must not keep an object from loading: passes `*failure` on only if it is the
 * system's, and not the file's. */
static inline tnio_status h5_pass_system_error(tnio_error **err, tnio_error **failure) {
    tnio_status status = tnio_error_status(*failure);
    return status == TNIO_ERR_MEMORY || status == TNIO_ERR_IO ? pass_error(err, failure) : TNIO_OK;
}
#define H5_TRY(call, file, err, ...)                                                               \
    do {                                                                                           \
        if ((call) < 0) {                                                                          \
            tnio_status failed_ = h5_fail(file, err, __VA_ARGS__);                                 \
            return failed_ == TNIO_OK ? TNIO_ERR_CORRUPT : failed_;                                \
        }                                                                                          \
    } while (0)
