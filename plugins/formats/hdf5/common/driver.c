#include "plugins/formats/hdf5/common/driver.h"

#include <unistd.h>
#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include "support/system/descriptors.h"

/* Files of many small objects are read a few hundred bytes at a time, mostly near the last read. */
enum { PAGE_SIZE = 1 << 14, NUM_PAGES = 32 };

typedef struct page {
    int64_t start, size;
    char bytes[PAGE_SIZE];
} page;

typedef struct driven_file {
    H5FD_t public_part;
    h5_backing *backing;
    haddr_t allocated_end;
} driven_file;

/* Followed in `unwritten` by its bytes. */
typedef struct patch {
    int64_t offset, size;
} patch;

void h5_backing_clear(h5_backing *self) {
    tnio_error_free(TAKE(self->failure));
    buffer_clear(&self->unwritten);
    free(TAKE(self->pages));
}

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t max_address) {
    (void)name, (void)flags, (void)max_address;
    h5_backing *const *backing = H5Pget_driver_info(access);
    driven_file *self = backing ? allocate_array(1, sizeof *self) : NULL;
    if (!self) {
        (void)FAIL_MEMORY(backing ? &(*backing)->failure : NULL);
        return NULL;
    }
    self->backing = *backing;
    /* If there is no memory for the pages, reading is only slower. */
    free(self->backing->pages);
    self->backing->pages = self->backing->input ? allocate_array(NUM_PAGES, sizeof(page)) : NULL;
    return &self->public_part;
}

static int compare_files(const H5FD_t *a, const H5FD_t *b) {
    uintptr_t first = (uintptr_t)((const driven_file *)a)->backing;
    uintptr_t second = (uintptr_t)((const driven_file *)b)->backing;
    return (first > second) - (first < second);
}

static herr_t query_features(const H5FD_t *file, unsigned long *flags) {
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
    /* The accumulator could write stale bytes over numbers that were put in place beside it. */
    if (file && ((const driven_file *)file)->backing->input) {
        *flags |= H5FD_FEAT_ACCUMULATE_METADATA;
    }
    return 0;
}

static haddr_t get_allocated_end(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return ((const driven_file *)file)->allocated_end;
}

static herr_t set_allocated_end(H5FD_t *file, H5FD_mem_t type, haddr_t end) {
    (void)type;
    ((driven_file *)file)->allocated_end = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const driven_file *)file)->backing->size;
}

tnio_status h5_backing_read(h5_backing *self, int64_t offset, int64_t size, char *data,
                            tnio_error **err) {
    if (!self->pages || size >= PAGE_SIZE / 2) {
        return tnio_input_read(self->input, offset, data, size, err);
    }
    for (int64_t at = offset, part = 0; at < offset + size; at += part) {
        page *cached = &self->pages[at / PAGE_SIZE % NUM_PAGES];
        int64_t start = at - at % PAGE_SIZE;
        if (cached->size == 0 || cached->start != start) {
            int64_t length = min_i64(PAGE_SIZE, self->size - start);
            cached->size = 0;
            TRY(tnio_input_read(self->input, start, cached->bytes, length, err));
            cached->start = start;
            cached->size = length;
        }
        part = min_i64(offset + size, start + cached->size) - at;
        memcpy(data + at - offset, cached->bytes + at - start, (size_t)part);
    }
    return TNIO_OK;
}

static bool read_written(h5_backing *self, int64_t offset, int64_t size, char *data) {
    memset(data, 0, (size_t)size);
    if (read_up_to(self->fd, offset, data, size, &(int64_t){0}, NULL, &self->failure) != TNIO_OK) {
        return false;
    }
    for (int64_t at = 0; at < self->unwritten.size;) {
        patch kept;
        const char *bytes = (const char *)self->unwritten.data + at + sizeof kept;
        memcpy(&kept, bytes - sizeof kept, sizeof kept);
        int64_t start = max_i64(kept.offset, offset);
        int64_t end = min_i64(kept.offset + kept.size, offset + size);
        if (start < end) {
            memcpy(data + start - offset, bytes + start - kept.offset, (size_t)(end - start));
        }
        at += (int64_t)sizeof kept + kept.size;
    }
    return true;
}

static void write_through(h5_backing *self, int64_t offset, int64_t size, const void *data,
                          bool is_metadata) {
    if (!self->failure) {
        write_all(self->fd, offset, data, size, NULL, &self->failure);
    }
    char *kept = self->failure && is_metadata
                     ? buffer_extend(&self->unwritten, (int64_t)sizeof(patch) + size)
                     : NULL;
    if (kept) {
        memcpy(mempcpy(kept, &(patch){offset, size}, sizeof(patch)), data, (size_t)size);
    }
}

static void write_gathered(h5_backing *self) {
    page *run = self->input ? NULL : self->pages;
    if (run && run->size > 0) {
        write_through(self, run->start, run->size, run->bytes, true);
        run->size = 0;
    }
}

/* The many small writes of a close ascend, with gaps between them. Each page of them costs one
 * read and one write here, which counts where every call goes over a network. */
static bool gather(h5_backing *self, int64_t offset, int64_t size, const void *data) {
    page *run = self->pages;
    if (!run) {
        return false;
    }
    if (offset < run->start || offset + size > run->start + PAGE_SIZE) {
        write_gathered(self);
    }
    if (run->size == 0) {
        run->start = offset;
        if (size > PAGE_SIZE / 2 || self->failure ||
            !read_written(self, offset, PAGE_SIZE, run->bytes)) {
            return false;
        }
    }
    memcpy(run->bytes + (offset - run->start), data, (size_t)size);
    run->size = max_i64(run->size, offset + size - run->start);
    return true;
}

void h5_backing_gather(h5_backing *self) {
    /* Without the memory, closing is only slower. */
    self->pages = self->pages ? self->pages : allocate_array(1, sizeof(page));
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address,
                         size_t size, void *data) {
    (void)type, (void)transfer;
    driven_file *self = (driven_file *)file;
    if (address > INT64_MAX / 2 || size > INT64_MAX / 2) {
        return -1;
    }
    if (!self->backing->input) {
        write_gathered(self->backing);
        return read_written(self->backing, (int64_t)address, (int64_t)size, data) ? 0 : -1;
    }
    /* libhdf5 reads metadata ahead, past the end too. Numbers must really be there. */
    int64_t present = max_i64(min_i64((int64_t)size, self->backing->size - (int64_t)address), 0);
    if (type == H5FD_MEM_DRAW && present < (int64_t)size) {
        set_error(&self->backing->failure, TNIO_ERR_TRUNCATED, "truncated: data lie past its end");
        return -1;
    }
    memset((char *)data + present, 0, size - (size_t)present);
    return present == 0 || h5_backing_read(self->backing, (int64_t)address, present, data,
                                           &self->backing->failure) == TNIO_OK
               ? 0
               : -1;
}

static herr_t write_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t address,
                          size_t size, const void *data) {
    (void)transfer;
    h5_backing *self = ((driven_file *)file)->backing;
    if (self->writer != getpid()) {
        return 0;
    }
    if (!gather(self, (int64_t)address, (int64_t)size, data)) {
        write_through(self, (int64_t)address, (int64_t)size, data, type != H5FD_MEM_DRAW);
    }
    self->size = max_i64(self->size, (int64_t)(address + size));
    return 0;
}

static herr_t close_file(H5FD_t *file) {
    write_gathered(((driven_file *)file)->backing);
    free(file);
    return 0;
}

static herr_t truncate_file(H5FD_t *file, hid_t transfer, hbool_t closing) {
    (void)transfer, (void)closing;
    h5_backing *self = ((driven_file *)file)->backing;
    if (self->writer == getpid()) {
        write_gathered(self);
        self->size = (int64_t)((driven_file *)file)->allocated_end;
        if (!self->failure && TEMP_FAILURE_RETRY(ftruncate(self->fd, self->size)) != 0) {
            FAIL_ERRNO(&self->failure, "cannot write");
        }
    }
    return 0;
}

static hid_t driver_id = H5I_INVALID_HID;
static int64_t generation;

/* The host may shut libhdf5 down and start it again. */
static herr_t forget_driver(void) {
    driver_id = H5I_INVALID_HID;
    generation++;
    return 0;
}

int64_t h5_driver_generation(void) {
    return generation;
}

herr_t h5_driver_select(hid_t access, h5_backing *backing) {
    static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 2)
        .version = H5FD_CLASS_VERSION,
        .value = 455, /* from the range that is never assigned */
#endif
        .name = "tnio",
        .maxaddr = INT64_MAX / 2,
        .fc_degree = H5F_CLOSE_STRONG,
        .terminate = forget_driver,
        .fapl_size = sizeof(h5_backing *),
        .open = open_file,
        .close = close_file,
        .cmp = compare_files,
        .query = query_features,
        .get_eoa = get_allocated_end,
        .set_eoa = set_allocated_end,
        .get_eof = get_size,
        .read = read_bytes,
        .write = write_bytes,
        .truncate = truncate_file,
        .fl_map = H5FD_FLMAP_DICHOTOMY
    };
    if (driver_id < 0) {
        driver_id = H5FDregister(&driver);
    }
    return H5Pset_driver(access, driver_id, &backing);
}
