#include "plugins/formats/hdf5/common/file.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugins/formats/hdf5/common/driver.h"
#include "plugins/formats/hdf5/common/filters.h"

struct h5_file {
    atomic_long references;
    tnio_context *ctx;
    h5_backing backing;
    hid_t id, links, transfer;
    tnio_error *deferred;
    int64_t generation; /* of those ids */
    bool lacks_object;
    bool met_external_link; /* since the last h5_fail */
};

enum { CONVERSION_BUFFER_SIZE = 1 << 14 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

h5_session h5_enter(void) {
    h5_session self = {0};
    unsigned is_current_api = 0;
    lock_mutex(&lock);
    errno = 0;
    /* A handler that was set through the 1.6 API cannot be put back, so it stays. */
    self.silenced = H5Eauto_is_v2(H5E_DEFAULT, &is_current_api) >= 0 && is_current_api &&
                    H5Eget_auto2(H5E_DEFAULT, &self.handler, &self.handler_data) >= 0 &&
                    H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0;
    return self;
}

void h5_leave(h5_session *session) {
    H5Eclear2(H5E_DEFAULT);
    if (session->silenced) {
        H5Eset_auto2(H5E_DEFAULT, session->handler, session->handler_data);
    }
    unlock_mutex(&lock);
}

void h5_close(hid_t *id) {
    if (*id >= 0) {
        H5Idec_ref(*id);
    }
    *id = H5I_INVALID_HID;
}

static herr_t refuse_external_link(const char *parent_file, const char *parent_group,
                                   const char *file, const char *object, unsigned *flags,
                                   hid_t access, void *self) {
    (void)parent_file, (void)parent_group, (void)file, (void)object, (void)flags, (void)access;
    ((h5_file *)self)->met_external_link = true;
    return -1;
}

static herr_t make_lists(h5_file *self, hid_t *access) {
    self->generation = h5_driver_generation();
    h5_provide_lzf();
    self->id = H5I_INVALID_HID;
    self->links = H5Pcreate(H5P_LINK_ACCESS);
    self->transfer = H5Pcreate(H5P_DATASET_XFER);
    *access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 0)
    /* The environment may name another connector. If that or its driver is missing, there is no
     * default at all, and libhdf5 would crash. */
    if (H5Pset_vol(*access, H5VL_NATIVE, NULL) < 0) {
        return -1;
    }
#endif
    return H5Pset_elink_cb(self->links, refuse_external_link, self) < 0 ||
                   H5Pset_buffer(self->transfer, CONVERSION_BUFFER_SIZE, NULL, NULL) < 0
               ? -1
               : h5_driver_select(*access, &self->backing);
}

/* The host's H5close closes our ids, and may reuse their numbers. An input is then opened again. */
static const h5_file *with_live_ids(const h5_file *file) {
    h5_file *self = (h5_file *)file;
    SCOPED_ID(access);
    if (self->generation != h5_driver_generation() && make_lists(self, &access) >= 0 &&
        self->backing.input) {
        self->id = H5Fopen("input", H5F_ACC_RDONLY, access);
    }
    return self;
}

static tnio_status new_file(tnio_context *ctx, h5_backing backing, h5_file **out, hid_t *access,
                            tnio_error **err) {
    h5_file *self = *out = allocate_array(1, sizeof *self);
    TRY_MEMORY(self, err);
    *self = (h5_file){.references = 1, .ctx = tnio_context_retain(ctx), .backing = backing};
    tnio_input_retain(backing.input);
    herr_t started = make_lists(self, access);
    const char *driver = getenv("HDF5_DRIVER");
    if (started < 0 && driver) {
        return FAIL(err, TNIO_ERR_PLUGIN, "libhdf5 cannot start with HDF5_DRIVER=%s; unset that",
                    driver);
    }
    H5_TRY(started, self, err, "cannot start HDF5");
    return TNIO_OK;
}

tnio_status h5_file_open(tnio_context *ctx, tnio_input *input, h5_file **out, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(access);
    SCOPED_FILE(self);
    TRY(new_file(ctx, (h5_backing){.input = input, .size = tnio_input_size(input)}, &self, &access,
                 err));
    H5_TRY(self->id = H5Fopen("input", H5F_ACC_RDONLY, access), self, err,
           "cannot open it as HDF5");
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status h5_file_write(tnio_context *ctx, int fd, herr_t (*tune)(hid_t access), h5_file **out,
                          tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(access);
    SCOPED_ID(creation);
    SCOPED_FILE(self);
    struct stat status;
    if (fstat(fd, &status) != 0) {
        return tnio_error_set_errno(err, errno, "cannot write");
    }
    TRY(new_file(ctx, (h5_backing){.fd = fd, .writer = getpid(), .size = status.st_size}, &self,
                 &access, err));
    creation = H5Pcreate(H5P_FILE_CREATE);
    H5_TRY(H5Pset_obj_track_times(creation, false), self, err, "cannot start HDF5");
    /* An existing file may be in a later format already. */
    H5_TRY(H5Pset_libver_bounds(access, H5F_LIBVER_V18,
                                status.st_size ? H5F_LIBVER_LATEST : H5F_LIBVER_V18),
           self, err, "cannot start HDF5");
    H5_TRY(tune ? tune(access) : 0, self, err, "cannot start HDF5");
    self->id = status.st_size ? H5Fopen("output", H5F_ACC_RDWR, access)
                              : H5Fcreate("output", H5F_ACC_TRUNC, creation, access);
    H5_TRY(self->id, self, err, "cannot open it as HDF5");
    /* libhdf5 lets addresses wrap around without an error. */
    size_t sizes[2] = {0};
    h5_close(&creation);
    creation = H5Fget_create_plist(self->id);
    H5_TRY(H5Pget_sizes(creation, &sizes[0], &sizes[1]), self, err, "cannot open it as HDF5");
    if (sizes[0] < 8 || sizes[1] < 8) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "its addresses have fewer than 8 bytes");
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status h5_file_check(const h5_file *self, tnio_error **err) {
    const tnio_error *failure = self->backing.failure ? self->backing.failure : self->deferred;
    if (failure && tnio_error_errno(failure)) {
        return tnio_error_set_errno(err, tnio_error_errno(failure),
                                    self->backing.input ? "cannot read" : "cannot write");
    }
    return tnio_error_set(err, tnio_error_status(failure), tnio_error_message(failure));
}

tnio_status h5_file_finish(h5_file *self, tnio_error **err) {
    H5_SESSION();
    hid_t id = self->id;
    self->id = H5I_INVALID_HID;
    h5_backing_gather(&self->backing);
    H5_TRY(H5Fclose(id), self, err, "cannot finish the file");
    return h5_file_check(self, err);
}

h5_file *h5_file_retain(h5_file *self) {
    atomic_fetch_add(&self->references, 1);
    return self;
}

void h5_file_release(void *self) {
    h5_file *file = self;
    if (file && atomic_fetch_sub(&file->references, 1) == 1) {
        H5_SESSION();
        if (file->generation == h5_driver_generation()) {
            h5_close(&file->id);
            h5_close(&file->links);
            h5_close(&file->transfer);
        }
        h5_backing_clear(&file->backing);
        tnio_error_free(file->deferred);
        tnio_input_free(file->backing.input);
        tnio_context_free(file->ctx);
        free(file);
    }
}

void h5_file_miss_object(h5_file *self) {
    self->lacks_object = true;
}

bool h5_file_lacks_object(const h5_file *self) {
    return self->lacks_object;
}

hid_t h5_file_id(const h5_file *self) {
    return with_live_ids(self)->id;
}

tnio_context *h5_file_context(const h5_file *self) {
    return self->ctx;
}

tnio_input *h5_file_input(const h5_file *self) {
    return self->backing.input;
}

int64_t h5_file_size(const h5_file *self) {
    return self->backing.size;
}

tnio_status h5_file_read(const h5_file *self, int64_t offset, int64_t size, void *data,
                         tnio_error **err) {
    return h5_backing_read(&((h5_file *)self)->backing, offset, size, data, err);
}

hid_t h5_file_links(const h5_file *self) {
    return with_live_ids(self)->links;
}

hid_t h5_file_transfer(const h5_file *self, int64_t size) {
    return size <= CONVERSION_BUFFER_SIZE ? with_live_ids(self)->transfer : H5P_DEFAULT;
}

typedef struct cause {
    buffer text;
    tnio_status status;
    bool lacked_memory;
} cause;

/* These have had new versions since HDF5 1.8. libhdf5 gives their errors no code of their own. */
static bool is_about_a_newer_encoding(const char *text) {
    return strstr(text, "version") &&
           (strstr(text, "for datatype message") || strstr(text, "for layout message") ||
            strstr(text, "bad superblock"));
}

static herr_t keep_cause(unsigned depth, const H5E_error2_t *entry, void *found) {
    cause *self = found;
    const char *text = entry->desc ? entry->desc : "";
    if (depth == 0) {
        buffer_append_text(&self->text, text);
    }
    if (self->lacked_memory && strstr(text, "flate")) {
        self->status = TNIO_ERR_MEMORY; /* The filter gives one text for all of zlib's errors. */
    } else if (entry->min_num == H5E_TRUNCATED) {
        self->status = TNIO_ERR_TRUNCATED;
    } else if (is_about_a_newer_encoding(buffer_text(&self->text))) {
        self->status = TNIO_ERR_VERSION;
    } else if (entry->min_num != H5E_NOTFOUND &&
               (strstr(text, "checksum") || strstr(text, "Fletcher32"))) {
        self->status = TNIO_ERR_CHECKSUM;
    }
    return 0;
}

static void silence(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* libhdf5 loses track of some memory when it cannot load an object, and its own exit handler, which
 * runs after this one, would print a line about that. */
static void arrange_silent_exit(void) {
    (void)atexit(silence);
}

tnio_status h5_fail(const h5_file *file, tnio_error **err, const char *format, ...) {
    cause found = {.status = file->backing.input ? TNIO_ERR_CORRUPT : TNIO_ERR_IO,
                   .lacked_memory = errno == ENOMEM};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, arrange_silent_exit);
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_cause, &found);
    if (found.status == TNIO_ERR_VERSION) {
        unsigned version[3] = {0};
        H5get_libversion(&version[0], &version[1], &version[2]);
        buffer_printf(&found.text,
                      ": libhdf5 %u.%u.%u is too old for it; build tnio with a newer one, or have "
                      "h5py write it without the option libver",
                      version[0], version[1], version[2]);
    }
    h5_file *changed = (h5_file *)file;
    if (file->met_external_link) {
        set_error(err, TNIO_ERR_UNSUPPORTED,
                  "it is an external link, and tnio reads no other file");
    } else if (h5_file_check(file, err) == TNIO_OK) {
        set_error(err, found.status, "%s",
                  found.text.size ? buffer_text(&found.text) : "libhdf5 gives no cause");
    }
    /* Another part of an input may still be readable. */
    changed->met_external_link = false;
    tnio_error_free(file->backing.input ? TAKE(changed->backing.failure) : NULL);
    buffer_truncate(&found.text, 0);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&found.text, format, arguments);
    va_end(arguments);
    tnio_status status = tnio_error_prefix(err, found.text.data);
    buffer_clear(&found.text);
    return status;
}

void h5_defer_failure(const h5_file *file, const char *name) {
    SCOPED(error, failure);
    tnio_status status = h5_fail(file, &failure, "cannot look for \"%s\"", name);
    if (file->backing.input && status != TNIO_ERR_CORRUPT && status != TNIO_ERR_UNSUPPORTED) {
        pass_error(&((h5_file *)file)->deferred, &failure);
    }
}
