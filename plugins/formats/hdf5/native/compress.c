/* libhdf5 runs its filters under its one lock, so we shuffle and deflate the chunks ourselves. */
#include <zlib.h>

#include "plugins/formats/hdf5/native/saving.h"
#include "support/hash.h"

/* This many chunks lie after the checksums, where libhdf5's own cache of 1 MiB would put them. */
enum { LATE_CHUNKS = 4 };

/* One tensor. The caller and each of its chunks hold a reference, all on the calling thread. */
typedef struct compressor {
    int64_t references;
    compressed_vector vector;
    const writer *out;
    hid_t group, dataset;
    int64_t size, element_size, chunk_size;
    int64_t taken;
    tnio_tasks *tasks;
    struct chunk *open;
    struct chunk *late[LATE_CHUNKS];
    int64_t num_late;
    buffer checksums;
    buffer stretch; /* what waits to be hashed */
} compressor;

typedef struct chunk {
    compressor *owner;
    int64_t start, size; /* in the tensor; the last one is stored with zeros after its size */
    uLongf packed_size;
    Bytef bytes[]; /* first plain, then packed */
} chunk;

static void release_compressor(compressor *self) {
    if (--self->references > 0) {
        return;
    }
    for (int64_t i = 0; i < self->num_late; i++) {
        free(self->late[i]);
    }
    free(self->open);
    h5_release(&self->dataset);
    h5_release(&self->group);
    buffer_clear(&self->checksums);
    buffer_clear(&self->stretch);
    free(self);
}

static void release_chunk(void *state) {
    release_compressor(((chunk *)state)->owner);
    free(state);
}

/* Puts the first byte of every element first, and so on. */
static void shuffle(const Bytef *plain, int64_t count, int64_t element_size, Bytef *out) {
    for (int64_t place = 0; place < element_size; place++) {
        for (int64_t i = 0; i < count; i++) {
            *out++ = plain[i * element_size + place];
        }
    }
}

static tnio_status compress_chunk(void *state, tnio_error **err) {
    chunk *self = state;
    int64_t size = self->owner->chunk_size;
    SCOPED_ARRAY(Bytef, shuffled);
    TRY_ALLOCATE(shuffled, size, err);
    shuffle(self->bytes, size / self->owner->element_size, self->owner->element_size, shuffled);
    self->packed_size = compressBound((uLong)size);
    int code = compress2(self->bytes, &self->packed_size, shuffled, (uLong)size, DEFLATE_LEVEL);
    TRY_MEMORY(code != Z_MEM_ERROR, err);
    return code == Z_OK ? TNIO_OK : FAIL(err, TNIO_ERR_PLUGIN, "zlib failed: %s", zError(code));
}

static tnio_status store_chunk(const chunk *self, tnio_error **err) {
    H5_SESSION();
    const compressor *owner = self->owner;
    hsize_t first = (hsize_t)(self->start / owner->element_size);
    H5_TRY(H5Dwrite_chunk(owner->dataset, H5P_DEFAULT, 0, &first, self->packed_size, self->bytes),
           owner->out->h5.file, err, "cannot write numbers");
    return TNIO_OK;
}

/* The index of the chunks lies before the checksums. libhdf5 makes it at the first write, and drops
 * that write when the chunk is stored. */
static tnio_status create_index(const compressor *self, tnio_error **err) {
    H5_SESSION();
    SCOPED_ID(type);
    SCOPED_ARRAY(char, zero);
    TRY_ALLOCATE(zero, self->element_size, err);
    type = H5Dget_type(self->dataset);
    h5_array array = {.rank = 1, .shape = {self->size / self->element_size}};
    return h5_write_rows(&self->out->h5, self->dataset, &array, 0, 1, type, zero, err);
}

static tnio_status end_vector(compressor *self, tnio_error **err) {
    TRY(writer_checksums(self->out, self->group, &self->checksums, err));
    for (int64_t i = 0; i < self->num_late; i++) {
        TRY(store_chunk(self->late[i], err));
    }
    h5_release(&self->dataset);
    h5_release(&self->group);
    return TNIO_OK;
}

/* All calls of libhdf5 happen here, and so in the same order on any number of threads. */
static tnio_status finish_chunk(void *state, tnio_error **err) {
    const chunk *self = state;
    compressor *owner = self->owner;
    if (self->start == 0) {
        const compressed_vector *vector = &owner->vector;
        TRY(vector->create(vector->user, vector->index, &owner->group, &owner->dataset, err));
        TRY(create_index(owner, err));
    }
    if (owner->size - self->start > LATE_CHUNKS * owner->chunk_size) {
        TRY(store_chunk(self, err));
    } else {
        owner->late[owner->num_late] =
            copy_array(self, 1, (int64_t)(sizeof *self + self->packed_size));
        TRY_MEMORY(owner->late[owner->num_late++], err);
    }
    if (self->start + self->size == owner->size) {
        TRY(end_vector(owner, err));
    }
    return h5_writer_advance(&owner->out->h5, self->size, err);
}

static tnio_status fill_chunks(compressor *self, const char *data, int64_t size, tnio_error **err) {
    static const tnio_task task = {sizeof task, compress_chunk, finish_chunk, release_chunk};
    for (int64_t part = 0; size > 0; data += part, size -= part) {
        if (!self->open) {
            self->open = calloc(1, sizeof(chunk) + compressBound((uLong)self->chunk_size));
            TRY_MEMORY(self->open, err);
            *self->open = (chunk){.owner = self, .start = self->taken};
        }
        part = min_i64(size, self->chunk_size - self->open->size);
        memcpy(self->open->bytes + self->open->size, data, (size_t)part);
        self->open->size += part;
        self->taken += part;
        if (self->open->size == self->chunk_size || self->taken == self->size) {
            self->references++;
            /* Deflating is slow enough for a thread to pay on a quarter of the bytes. */
            TRY(tnio_tasks_add(self->tasks, &task, TAKE(self->open), 4 * self->chunk_size, err));
        }
    }
    return TNIO_OK;
}

static tnio_status hash_stretches(compressor *self, const char *data, int64_t size,
                                  tnio_error **err) {
    int64_t stretch = native_stretch(self->element_size);
    for (int64_t part = 0; size > 0; data += part, size -= part) {
        int64_t index = BUFFER_COUNT(&self->checksums, uint64_t);
        int64_t whole = min_i64(stretch, self->size - index * stretch);
        part = min_i64(size, whole - self->stretch.size);
        TRY_MEMORY(buffer_append(&self->stretch, data, part), err);
        if (self->stretch.size == whole) {
            uint64_t checksum =
                hash_bytes(self->stretch.data, whole, self->vector.seed + (uint64_t)index);
            TRY_MEMORY(buffer_append(&self->checksums, &checksum, sizeof checksum), err);
            buffer_truncate(&self->stretch, 0);
        }
    }
    return TNIO_OK;
}

static tnio_status take_parts(void *user, int64_t count, const void *const *parts,
                              const int64_t *sizes, tnio_error **err) {
    for (int64_t i = 0; i < count; i++) {
        TRY(hash_stretches(user, parts[i], sizes[i], err));
        TRY(fill_chunks(user, parts[i], sizes[i], err));
    }
    return TNIO_OK;
}

tnio_status add_compressed(tnio_tasks *tasks, const writer *out, compressed_vector vector,
                           tnio_error **err) {
    int64_t size = tnio_tensor_size(vector.tensor);
    int64_t element_size = tnio_tensor_scalar_size(vector.tensor);
    compressor *self = malloc(sizeof *self);
    TRY_MEMORY(self, err);
    *self = (compressor){.references = 1,
                         .vector = vector,
                         .out = out,
                         .group = H5I_INVALID_HID,
                         .dataset = H5I_INVALID_HID,
                         .size = size,
                         .element_size = element_size,
                         .chunk_size =
                             min_i64(size, COMPRESSED_CHUNK_SIZE / element_size * element_size),
                         .tasks = tasks};
    tnio_tensor_stream(vector.tensor, take_parts, self, err);
    release_compressor(self);
    return tnio_error_status(*err);
}
