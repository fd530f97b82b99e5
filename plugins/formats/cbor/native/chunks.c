#include "plugins/formats/cbor/native/chunks.h"

#include <pthread.h>
#include <stdatomic.h>

#include "support/hash.h"

enum {
    PIECE_SIZE = 256 << 10, /* read at once, and hashed while it is in the processor's cache */
    CACHE_SLOTS = 16
};

/* A verified chunk, kept because only a part of it was asked for. */
typedef struct cached_chunk {
    char *bytes; /* NULL while the slot is free */
    int64_t number;
    uint64_t last_use;
} cached_chunk;

/* What the tensors of one file share. Chunks are numbered through the whole file here. */
typedef struct shared_file {
    atomic_int_fast64_t references;
    tnio_input *input;
    layout plan;
    pthread_mutex_t lock; /* guards the rest, and is never held during I/O or hashing */
    cached_chunk cache[CACHE_SLOTS];
    uint64_t clock;
    bool *seen_intact; /* for each chunk, in the mapping; NULL until the first verified view */
} shared_file;

typedef struct source {
    shared_file *file;
    const extent *place;
} source;

static void release_file(shared_file *self) {
    if (atomic_fetch_sub(&self->references, 1) > 1) {
        return;
    }
    for (int i = 0; i < CACHE_SLOTS; i++) {
        free(self->cache[i].bytes);
    }
    free(self->seen_intact);
    pthread_mutex_destroy(&self->lock);
    layout_clear(&self->plan);
    tnio_input_free(self->input);
    free(self);
}

static void release_source(void *state) {
    release_file(((source *)state)->file);
    free(state);
}

/* ---- Verifying ------------------------------------------------------------------------------- */

static int64_t chunk_start(const source *self, int64_t chunk) {
    return layout_chunk_start(&self->file->plan, self->place, chunk);
}

static int64_t chunk_length(const source *self, int64_t chunk) {
    return layout_chunk_length(&self->file->plan, self->place, chunk);
}

static uint64_t hash_chunk(const source *self, int64_t chunk, const char *bytes) {
    return hash_bytes(bytes, chunk_length(self, chunk),
                      layout_seed(self->file->plan.header_checksum,
                                  self->place->data + chunk_start(self, chunk)));
}

static tnio_status check_zeros(const source *self, const char *padding, tnio_error **err) {
    for (int64_t i = 0; i < self->place->data - self->place->padding; i++) {
        if (padding[i] != 0) {
            return FAIL(err, TNIO_ERR_CHECKSUM, "the padding at byte %" PRId64 " is not zero",
                        self->place->padding + i);
        }
    }
    return TNIO_OK;
}

/* The padding before a tensor is verified along with its first chunk. */
static tnio_status check_padding(const source *self, tnio_error **err) {
    char padding[DATA_ALIGNMENT];
    int64_t size = self->place->data - self->place->padding;
    TRY(tnio_input_read(self->file->input, self->place->padding, padding, size, err));
    return check_zeros(self, padding, err);
}

static tnio_status check_hash(const source *self, int64_t chunk, const void *stored, uint64_t hash,
                              tnio_error **err) {
    int64_t start = self->place->data + chunk_start(self, chunk);
    return load_le(stored, CHECKSUM_SIZE) == hash
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_CHECKSUM,
                      "the numbers in bytes %" PRId64 " to %" PRId64 " do not match their checksum",
                      start, start + chunk_length(self, chunk) - 1);
}

static tnio_status check_hashes(const source *self, int64_t first, int64_t count,
                                const uint64_t *hashes, tnio_error **err) {
    enum { BATCH = 512 };
    unsigned char stored[BATCH][CHECKSUM_SIZE];
    for (int64_t i = 0; i < count; i++) {
        int64_t chunk = first + i;
        if (i % BATCH == 0) {
            TRY(tnio_input_read(self->file->input, self->place->checksums + chunk * CHECKSUM_SIZE,
                                stored, min_i64(BATCH, count - i) * CHECKSUM_SIZE, err));
        }
        TRY(check_hash(self, chunk, stored[i % BATCH], hashes[i], err));
    }
    return TNIO_OK;
}

/* ---- Reading --------------------------------------------------------------------------------- */

enum { SMALL_TENSOR = 8192 };

/* With its padding and checksum in one read, which costs more than a copy of so few bytes. */
static tnio_status read_small(const source *self, char *target, tnio_error **err) {
    char bytes[DATA_ALIGNMENT + SMALL_TENSOR + CHECKSUM_SIZE];
    const extent *place = self->place;
    TRY(tnio_input_read(self->file->input, place->padding, bytes,
                        place->checksums + CHECKSUM_SIZE - place->padding, err));
    TRY(check_zeros(self, bytes, err));
    const char *numbers = bytes + (place->data - place->padding);
    memcpy(target, numbers, (size_t)place->size);
    return check_hash(self, 0, numbers + place->size, hash_chunk(self, 0, target), err);
}

/* Reads the chunks from `first` up to `end`, moving only forward through the input. */
static tnio_status read_chunks(const source *self, int64_t first, int64_t end, char *target,
                               tnio_error **err) {
    if (self->place->num_chunks == 1 && self->place->size <= SMALL_TENSOR) {
        return read_small(self, target, err);
    }
    SCOPED_BUFFER(hashes);
    int64_t per_piece = max_i64(1, PIECE_SIZE / self->file->plan.chunk_size);
    if (first == 0) {
        TRY(check_padding(self, err));
    }
    for (int64_t chunk = first; chunk < end;) {
        int64_t stop = min_i64(end, chunk + per_piece);
        int64_t start = chunk_start(self, chunk);
        TRY(tnio_input_read(self->file->input, self->place->data + start, target,
                            chunk_start(self, stop) - start, err));
        for (; chunk < stop; chunk++) {
            uint64_t hash = hash_chunk(self, chunk, target);
            buffer_append(&hashes, &hash, sizeof hash);
            target += chunk_length(self, chunk);
        }
    }
    return hashes.failed ? FAIL_MEMORY(err)
                         : check_hashes(self, first, end - first, hashes.data, err);
}

static bool copy_from_cache(shared_file *self, int64_t number, int64_t skip, int64_t size,
                            char *target) {
    SCOPED_LOCK(&self->lock);
    for (cached_chunk *slot = self->cache; slot < self->cache + CACHE_SLOTS; slot++) {
        if (slot->bytes && slot->number == number) {
            memcpy(target, slot->bytes + skip, (size_t)size);
            slot->last_use = ++self->clock;
            return true;
        }
    }
    return false;
}

/* Takes `bytes` over, in place of the chunk that was used longest ago. */
static void add_to_cache(shared_file *self, int64_t number, char *bytes) {
    SCOPED_LOCK(&self->lock);
    cached_chunk *oldest = self->cache;
    for (cached_chunk *slot = self->cache; slot < self->cache + CACHE_SLOTS; slot++) {
        oldest = slot->last_use < oldest->last_use ? slot : oldest;
    }
    free(oldest->bytes);
    oldest->bytes = bytes;
    oldest->number = number;
    oldest->last_use = ++self->clock;
}

static tnio_status read_inside_chunk(const source *self, int64_t chunk, int64_t skip, int64_t size,
                                     char *target, tnio_error **err) {
    int64_t number = self->place->chunks_before + chunk;
    if (copy_from_cache(self->file, number, skip, size, target)) {
        return TNIO_OK;
    }
    SCOPED_ARRAY(char, bytes);
    bytes = malloc((size_t)chunk_length(self, chunk));
    TRY_MEMORY(bytes, err);
    TRY(read_chunks(self, chunk, chunk + 1, bytes, err));
    memcpy(target, bytes + skip, (size_t)size);
    add_to_cache(self->file, number, TAKE(bytes));
    return TNIO_OK;
}

static tnio_status read_range(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                              void *data, tnio_error **err) {
    (void)tensor;
    const source *self = state;
    int64_t chunk_size = self->file->plan.chunk_size;
    int64_t end = offset + size;
    int64_t whole_end = end == self->place->size ? self->place->num_chunks : end / chunk_size;
    for (int64_t at = offset, next = 0; at < end; at = next) {
        int64_t chunk = at / chunk_size;
        int64_t skip = at % chunk_size;
        char *target = (char *)data + (at - offset);
        if (skip == 0 && chunk < whole_end) {
            next = chunk_start(self, whole_end);
            TRY(read_chunks(self, chunk, whole_end, target, err));
        } else {
            next = min_i64(end, chunk_start(self, chunk + 1));
            TRY(read_inside_chunk(self, chunk, skip, next - at, target, err));
        }
    }
    return TNIO_OK;
}

/* ---- Mapping --------------------------------------------------------------------------------- */

static bool was_seen_intact(shared_file *self, int64_t number) {
    SCOPED_LOCK(&self->lock);
    return self->seen_intact && self->seen_intact[number];
}

static tnio_status mark_intact(shared_file *self, int64_t number, tnio_error **err) {
    SCOPED_LOCK(&self->lock);
    if (!self->seen_intact) {
        self->seen_intact = allocate_array(self->plan.num_chunks, sizeof(bool));
    }
    TRY_MEMORY(self->seen_intact, err);
    self->seen_intact[number] = true;
    return TNIO_OK;
}

static tnio_status verify_mapped(const source *self, int64_t chunk, const char *packed,
                                 tnio_error **err) {
    int64_t number = self->place->chunks_before + chunk;
    if (was_seen_intact(self->file, number)) {
        return TNIO_OK;
    }
    if (chunk == 0) {
        TRY(check_padding(self, err));
    }
    uint64_t hash = hash_chunk(self, chunk, packed + chunk_start(self, chunk));
    TRY(check_hashes(self, chunk, 1, &hash, err));
    return mark_intact(self->file, number, err);
}

static tnio_status map_range(void *state, const tnio_tensor *tensor, int64_t offset, int64_t size,
                             int32_t verify, const void **data, tnio_error **err) {
    (void)tensor;
    const source *self = state;
    const void *packed = NULL;
    TRY(tnio_input_map(self->file->input, self->place->data, self->place->size, &packed, err));
    for (int64_t chunk = offset / self->file->plan.chunk_size;
         verify && chunk_start(self, chunk) < offset + size; chunk++) {
        TRY(verify_mapped(self, chunk, packed, err));
    }
    *data = (const char *)packed + offset;
    return TNIO_OK;
}

/* ---- Attaching ------------------------------------------------------------------------------- */

static const tnio_reader reader = {
    .struct_size = sizeof(tnio_reader),
    .flags = TNIO_READER_LITTLE_ENDIAN | TNIO_READER_THREADED,
    .read = read_range,
    .map = map_range,
    .release = release_source,
};

static tnio_status attach_sources(tnio_document *document, shared_file *file, tnio_error **err) {
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        source *added = malloc(sizeof *added);
        TRY_MEMORY(added, err);
        *added = (source){.file = file, .place = layout_extent(&file->plan, i)};
        atomic_fetch_add(&file->references, 1);
        TRY(tnio_tensor_set_reader(tensors[i], &reader, added, err));
    }
    return TNIO_OK;
}

tnio_status chunks_attach(tnio_document *document, tnio_input *input, layout *plan,
                          tnio_error **err) {
    shared_file *file = calloc(1, sizeof *file);
    if (!file || pthread_mutex_init(&file->lock, NULL) != 0) {
        free(file);
        return FAIL_MEMORY(err);
    }
    atomic_init(&file->references, 1);
    file->input = tnio_input_retain(input);
    file->plan = *plan;
    plan->extents = (buffer){0};
    tnio_status status = attach_sources(document, file, err);
    release_file(file);
    return status;
}
