/* A tensor: a pattern, a scalar type, and where its numbers are. */
#pragma once

#include "core/model/arena.h"
#include "core/model/pattern.h"

/* Keeps lent memory alive. */
typedef struct owner {
    void (*release)(void *);
    void *state;
} owner;

/* At most one of `packed`, `blocks` and `reader` is set. */
typedef struct numbers {
    const char *packed;
    const char **blocks;
    const tnio_reader *reader;
    void *state;
    buffer owners;
    char *origin;     /* the file and object, for the reader's errors */
    tnio_input *file; /* that the reader reads; may be NULL */
    bool from_pipe;
    bool stays_on_thread; /* no thread of ours may call the reader */
    bool is_constant;     /* in memory, where the program will not change them */
    bool is_planned;      /* a load has it in hand, and may meet it again */
    int64_t threads;      /* the option of its open, for calls that have none */
} numbers;

struct tnio_tensor {
    references references;
    pattern *pattern;
    char *scalar_id;
    const tnio_scalar_type *scalar; /* NULL if its plugin is missing */
    char *missing_plugin;           /* then, why */
    int64_t scalar_size, size;
    int32_t order;
    tnio_value attributes;
    numbers numbers;
};

tnio_status tensor_new(pattern *structure, const tnio_scalar_type *scalar, int32_t order,
                       tnio_tensor **out, tnio_error **err);
/* For a scalar type that a file names, whose plugin may be missing. */
tnio_status tensor_restore(pattern *structure, const char *scalar_id, int64_t scalar_size,
                           int32_t order, tnio_tensor **out, tnio_error **err);

/* Builds the table of blocks if that was put off, and fails, naming the tensor's origin, if it is
 * not what the file claims. It does nothing without the sector plugin. Any threads may call it at
 * once. tnio_tensor_check_plugins calls it too, and so does a tensor_read_range from offset 0. */
tnio_status tensor_build_table(const tnio_tensor *self, tnio_error **err);

void numbers_drop_reader(numbers *self);
void numbers_clear(numbers *self);
/* Fails, naming a block, if any has not been given its numbers. */
tnio_status tensor_check_numbers(const tnio_tensor *self, tnio_error **err);
tnio_status fail_unset(int64_t block, tnio_error **err);
/* Copies whole elements of the packed bytes, in host byte order. */
tnio_status tensor_read_range(const tnio_tensor *self, int64_t offset, int64_t size, void *data,
                              tnio_error **err);
/* Gives the tensor the numbers at `offset` in an arena, in place of its reader. */
tnio_status tensor_move_into(tnio_tensor *self, arena *memory, int64_t offset, tnio_error **err);
/* Puts the file and the object before the error's message, if `status` is one. */
tnio_status tensor_blame(const tnio_tensor *self, tnio_status status, tnio_error **err);
/* Whether our threads may read it at once. */
bool tensor_is_threaded(const tnio_tensor *self);
/* The block that holds the byte at `offset`. */
int64_t block_at(const tnio_tensor *self, int64_t offset);
/* Where to start a read that is to cover the byte at `offset`. */
int64_t tensor_piece_start(const tnio_tensor *self, int64_t offset);
/* Where to end a read that starts at `offset` and should take about `size` bytes. */
int64_t tensor_piece_end(const tnio_tensor *self, int64_t offset, int64_t size);

static inline bool tensor_has_reader_flag(const tnio_tensor *self, uint32_t flag) {
    return self->numbers.reader && (self->numbers.reader->flags & flag);
}

/* These, and block_at, need the table. */
static inline int64_t block_offset(const tnio_tensor *self, int64_t block) {
    return atomic_load(&self->pattern->offsets)[block] * self->scalar_size;
}

static inline int64_t block_size(const tnio_tensor *self, int64_t block) {
    return block_offset(self, block + 1) - block_offset(self, block);
}

/* Of a tensor in memory. */
static inline const char *block_data(const tnio_tensor *self, int64_t block) {
    return self->numbers.blocks ? self->numbers.blocks[block]
                                : self->numbers.packed + block_offset(self, block);
}
