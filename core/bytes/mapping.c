#include "core/bytes/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

/* A range is widened to whole windows, so that small neighbours share a region. The system allows
 * a process only so many mappings, so windows double as a file or the process collects them. */
enum {
    COPY_WINDOW = 1 << 16,
    FIRST_WINDOW = 1 << 18,
    FILE_MAPPINGS_PER_DOUBLING = 64,
    ALL_MAPPINGS_PER_DOUBLING = 1024,
    MOST_DOUBLINGS = 24,
    COPY_ALIGNMENT = 64
};

typedef struct region {
    int64_t start, end; /* in the file; `start` is that of a page */
    char *data;
    bool is_mapped;
} region;

static atomic_long all_mappings;

static size_t length_of(const region *self) {
    return (size_t)(self->end - self->start);
}

/* How many regions of the index start at or before `offset`. */
static int64_t count_up_to(const mappings *self, int64_t offset) {
    const region *index = self->index.data;
    int64_t low = 0;
    for (int64_t high = BUFFER_COUNT(&self->index, region); low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (index[middle].start <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* `wanted`, out to whole windows, but not past `room`. */
static region widen(region wanted, region room, int64_t window) {
    int64_t start = max_i64(wanted.start - wanted.start % window, room.start);
    int64_t more = min_i64((window - wanted.end % window) % window, room.end - wanted.end);
    return (region){.start = start - start % getpagesize(), .end = wanted.end + more};
}

/* `wanted`, and what lies free on both sides of it. */
static region room_around(const mappings *self, region wanted, int64_t file_size) {
    const region *index = self->index.data;
    int64_t before = count_up_to(self, wanted.start);
    int64_t after = count_up_to(self, wanted.end - 1);
    int64_t start = before > 0 ? index[before - 1].end : 0;
    int64_t end = after < BUFFER_COUNT(&self->index, region) ? index[after].start : file_size;
    if (after > 0 && index[after - 1].end > wanted.end) {
        end = wanted.end;
    }
    return (region){.start = min_i64(start, wanted.start), .end = min_i64(end, file_size)};
}

/* Where address space is short, a smaller window may still fit. */
static bool map_region(const mappings *self, int fd, region wanted, region room, region *out) {
    int64_t doublings = BUFFER_COUNT(&self->regions, region) / FILE_MAPPINGS_PER_DOUBLING +
                        all_mappings / ALL_MAPPINGS_PER_DOUBLING;
    int64_t window = (int64_t)FIRST_WINDOW << min_i64(doublings, MOST_DOUBLINGS);
    do {
        *out = widen(wanted, room, window);
        void *data = mmap(NULL, length_of(out), PROT_READ, MAP_SHARED, fd, out->start);
        if (data != MAP_FAILED) {
            out->data = data;
            out->is_mapped = true;
            all_mappings++;
            return true;
        }
        window /= 4;
    } while (errno == ENOMEM && window >= getpagesize());
    return false;
}

static tnio_status copy_region(int fd, region wanted, region room, region *out, tnio_error **err) {
    *out = widen(wanted, room, COPY_WINDOW);
    int64_t size = out->end - out->start;
    SCOPED_ARRAY(char, data);
    data = aligned_alloc(COPY_ALIGNMENT, (length_of(out) / COPY_ALIGNMENT + 1) * COPY_ALIGNMENT);
    if (!data) {
        return FAIL(err, TNIO_ERR_MEMORY, "out of memory to map or read %" PRId64 " bytes", size);
    }
    int64_t got = 0;
    TRY(read_fully(fd, out->start, data, size, &got, err));
    if (got < size) {
        return fail_shrunk(err);
    }
    out->data = TAKE(data);
    return TNIO_OK;
}

/* Puts `added` in the place of the regions that it covers. Those stay, for the views into them. */
static void add_region(mappings *self, region added) {
    region *index = self->index.data;
    int64_t count = BUFFER_COUNT(&self->index, region);
    int64_t first = count_up_to(self, added.start - 1);
    int64_t end = first;
    while (end < count && index[end].end <= added.end) {
        end++;
    }
    buffer_append(&self->regions, &added, sizeof added);
    buffer_extend(&self->index, sizeof added);
    memmove(index + first + 1, index + end, (size_t)(count - end) * sizeof added);
    index[first] = added;
    buffer_truncate(&self->index, (count + 1 - (end - first)) * (int64_t)sizeof added);
}

static bool reserve_region(buffer *list) {
    int64_t size = list->size;
    bool has_room = buffer_extend(list, sizeof(region)) != NULL;
    list->failed = false;
    buffer_truncate(list, size);
    return has_room;
}

tnio_status mappings_view(mappings *self, int fd, int64_t start, int64_t end, const void **data,
                          tnio_error **err) {
    /* For every view, since a mapped page that the file has lost gives SIGBUS. */
    struct stat status;
    if (fstat(fd, &status) != 0) {
        return FAIL_ERRNO(err, "cannot read");
    }
    if (status.st_size < end) {
        return fail_shrunk(err);
    }
    int64_t before = count_up_to(self, start);
    region found = before > 0 ? ((const region *)self->index.data)[before - 1] : (region){0};
    if (found.end < end) {
        TRY_MEMORY(reserve_region(&self->regions) && reserve_region(&self->index), err);
        region wanted = {.start = start, .end = end};
        region room = room_around(self, wanted, status.st_size);
        if (!map_region(self, fd, wanted, room, &found)) {
            TRY(copy_region(fd, wanted, room, &found, err));
        }
        add_region(self, found);
    }
    *data = found.data + (start - found.start);
    return TNIO_OK;
}

void mappings_clear(mappings *self) {
    for (int64_t i = 0; i < BUFFER_COUNT(&self->regions, region); i++) {
        const region *held = (const region *)self->regions.data + i;
        if (held->is_mapped) {
            munmap(held->data, length_of(held));
            all_mappings--;
        } else {
            free(held->data);
        }
    }
    buffer_clear(&self->regions);
    buffer_clear(&self->index);
}
