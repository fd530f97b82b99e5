#include "modules/run/tracer.h"

#include "modules/run/manifest.h"

/* Short ranges make a part cheap to verify, and many make the manifest slow to read. */
enum {
    SHORTEST_RANGE = 1 << 20,
    LONGEST_RANGE = 4 << 20, /* as long as a stretch, unless there would be too many */
    USUAL_RANGES = 256,
    MOST_RANGES = 1 << 15,
    LEAST_KEPT = SHORTEST_RANGE / 4 /* a shorter stretch becomes part of the gap around it */
};

static int64_t range_size_for(int64_t size) {
    int64_t range = SHORTEST_RANGE;
    while (size / range >= (range < LONGEST_RANGE ? 3 * USUAL_RANGES / 2 : MOST_RANGES)) {
        range *= 2;
    }
    return range;
}

typedef struct stretch {
    tracer *owner;
    int64_t offset; /* of the bytes in `newest` */
    digester *newest;
    digester *full; /* the range before, which a short end still joins; or NULL */
    digester both[2];
    bool has_failed;
} stretch;

static void keep(stretch *self, digester *hash, int64_t offset) {
    tnio_run_range range = {.offset = offset, .size = hash->size};
    if (range.size >= LEAST_KEPT) {
        digester_finish(hash, &range);
        SCOPED_LOCK(&self->owner->lock);
        self->has_failed |= !buffer_append(&self->owner->ranges, &range, sizeof range);
    }
}

static void keep_full(stretch *self) {
    digester *full = TAKE(self->full);
    if (full) {
        keep(self, full, self->offset - full->size);
    }
}

static tnio_status begin(void *user, int64_t offset, void **out, tnio_error **err) {
    stretch *self = malloc(sizeof *self);
    TRY_MEMORY(self, err);
    self->owner = user;
    self->offset = offset;
    self->newest = self->both;
    self->full = NULL;
    self->has_failed = false;
    digester_start(self->newest);
    *out = self;
    return TNIO_OK;
}

/* The file's first ranges are shorter, since every open reads its header. */
static int64_t length_of_newest(const stretch *self) {
    return min_i64(max_i64(self->offset, LEAST_KEPT), self->owner->range_size);
}

static void update(void *state, const void *data, int64_t size) {
    stretch *self = state;
    for (int64_t done = 0, part = 0; done < size; done += part) {
        part = min_i64(size - done, length_of_newest(self) - self->newest->size);
        digester_add(self->newest, (const char *)data + done, part);
        if (self->newest->size == length_of_newest(self)) {
            keep_full(self);
            self->full = self->newest;
            self->offset += self->full->size;
            self->newest = self->full == self->both ? self->both + 1 : self->both;
            digester_start(self->newest);
        }
    }
}

static tnio_status end(void *state, tnio_error **err) {
    SCOPED_ARRAY(stretch, self);
    self = state;
    if (self->full && self->newest->size < DIGEST_RUN) {
        digester_add(self->full, self->newest->held, self->newest->size);
        self->offset += self->newest->size;
        digester_start(self->newest);
    }
    keep_full(self);
    keep(self, self->newest, self->offset);
    return self->has_failed ? FAIL_MEMORY(err) : TNIO_OK;
}

tnio_status tracer_attach(tracer *self, int64_t size, tnio_options *options, tnio_error **err) {
    self->observer = (tnio_observer){sizeof self->observer, self, begin, update, end};
    self->range_size = range_size_for(size);
    digest_prepare();
    /* Checksums cannot be joined, so longer ranges are hashed from the file. */
    return self->range_size > LONGEST_RANGE
               ? TNIO_OK
               : tnio_options_attach(options, TNIO_OBSERVER, &self->observer, err);
}

static int by_offset(const void *first, const void *second) {
    const tnio_run_range *a = first;
    const tnio_run_range *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int64_t sort_ranges(buffer *ranges) {
    int64_t count = BUFFER_COUNT(ranges, tnio_run_range);
    if (count > 1) {
        qsort(ranges->data, (size_t)count, sizeof(tnio_run_range), by_offset);
    }
    return count;
}

/* Lists the ranges that cover what `seen` leaves of a file. */
static tnio_status find_gaps(buffer *seen, int64_t size, buffer *out, tnio_error **err) {
    const tnio_run_range last = {.offset = size};
    int64_t count = sort_ranges(seen);
    int64_t step = range_size_for(size);
    for (int64_t i = 0, at = 0; i <= count; i++) {
        const tnio_run_range *next = i < count ? (const tnio_run_range *)seen->data + i : &last;
        if (next->offset < at) {
            return FAIL(err, TNIO_ERR_PLUGIN,
                        "its format wrote byte %" PRId64 " twice, or dropped it", next->offset);
        }
        for (; at < next->offset; at += step) {
            tnio_run_range gap = {.offset = at, .size = min_i64(step, next->offset - at)};
            TRY_MEMORY(buffer_append(out, &gap, sizeof gap), err);
        }
        at = next->offset + next->size;
    }
    return TNIO_OK;
}

tnio_status tracer_bind(tracer *self, tnio_job *job, int fd, int64_t size, tnio_value *entry,
                        tnio_error **err) {
    SCOPED_BUFFER(gaps);
    TRY(find_gaps(&self->ranges, size, &gaps, err));
    int64_t count = BUFFER_COUNT(&gaps, tnio_run_range);
    for (int64_t i = 0; i < count; i++) {
        tnio_job_expect(job, ((const tnio_run_range *)gaps.data)[i].size);
    }
    TRY(digest_ranges(job, fd, count, gaps.data, err));
    TRY_MEMORY(buffer_append(&self->ranges, gaps.data, gaps.size), err);
    return entry_set_ranges(entry, self->ranges.data, sort_ranges(&self->ranges), err);
}

void tracer_clear(tracer *self) {
    buffer_clear(&self->ranges);
    pthread_mutex_destroy(&self->lock);
}
