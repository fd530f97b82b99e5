#include "core/bytes/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/bytes/mapping.h"
#include "core/bytes/witness.h"

enum { COPY_STEP = 1 << 18 };

struct tnio_input {
    references references;
    char *name;
    bool is_directory;
    bool began_as_pipe;
    const char *memory;
    tnio_read_fn redirected; /* at most one of these two is set */
    tnio_watch_fn watcher;
    void (*release)(void *state);
    void *state;
    witness earlier_reads;

    pthread_mutex_t lock; /* guards the rest, except `fd`, `base` and `size` of a file */
    int fd;
    int64_t base; /* where the input starts in the descriptor */
    int64_t size; /* -1 while it is a pipe */
    char *path;
    bool owns_path; /* a temporary copy, removed at the end */
    mappings views;

    buffer head;      /* the start of a pipe, which can be read again */
    int64_t consumed; /* from the pipe */
    int64_t expected_size;
    bool one_pass;
};

/* A fork does not wait for a pipe, whose writer may be the very process that it is to start. */
static tnio_input *lock_input(tnio_input *self) {
    if (!self->began_as_pipe) {
        hold_forks();
    }
    pthread_mutex_lock(&self->lock);
    return self;
}

static void unlock_input(tnio_input **self) {
    pthread_mutex_unlock(&(*self)->lock);
    if (!(*self)->began_as_pipe) {
        allow_forks();
    }
}

#define LOCK_INPUT(self)                                                                           \
    __attribute__((cleanup(unlock_input), unused)) tnio_input *locked = lock_input(self)

static tnio_status new_input(const char *name, tnio_input **out, tnio_error **err) {
    *out = allocate_array(1, sizeof **out);
    if (*out) {
        **out = (tnio_input){.references = 1,
                             .name = strdup(name),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .earlier_reads = NO_WITNESS,
                             .fd = -1,
                             .size = -1,
                             .expected_size = -1};
    }
    return *out && (*out)->name ? TNIO_OK : FAIL_MEMORY(err);
}

tnio_input *tnio_input_retain(tnio_input *self) {
    if (self) {
        add_reference(&self->references);
    }
    return self;
}

bool input_identify(tnio_input *self, struct stat *status, const char **path) {
    LOCK_INPUT(self);
    *path = self->owns_path ? NULL : self->path;
    return !self->began_as_pipe && !self->memory && fstat(self->fd, status) == 0;
}

void tnio_input_free(tnio_input *self) {
    if (!self || !drop_reference(&self->references)) {
        return;
    }
    if (self->release) {
        self->release(self->state);
    }
    witness_clear(&self->earlier_reads);
    mappings_clear(&self->views);
    close_fd(&self->fd);
    if (self->owns_path) {
        unlink(self->path);
    }
    pthread_mutex_destroy(&self->lock);
    buffer_clear(&self->head);
    free(self->path);
    free(self->name);
    free(self);
}

/* Takes over `fd`, the result of the call that just opened it. */
static tnio_status adopt_fd(tnio_input *self, int fd, tnio_error **err) {
    struct stat status;
    self->fd = fd;
    if (fd < 0 || fstat(fd, &status) != 0) {
        return FAIL_ERRNO(err, "cannot open");
    }
    self->is_directory = S_ISDIR(status.st_mode);
    self->began_as_pipe = !self->is_directory && !S_ISREG(status.st_mode);
    if (S_ISREG(status.st_mode)) {
        self->base = min_i64(max_i64(lseek(fd, 0, SEEK_CUR), 0), status.st_size);
        self->size = status.st_size - self->base;
    }
    return TNIO_OK;
}

static tnio_status open_path(const char *path, int flags, tnio_input **out, tnio_error **err) {
    SCOPED(input, self);
    TRY(new_input(path, &self, err));
    TRY(adopt_fd(self, open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags), err));
    if (!self->began_as_pipe) {
        TRY(absolute_path(path, &self->path, err));
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_input_from_path(const char *path, tnio_input **out, tnio_error **err) {
    ENTER_OUT(err, out, path);
    TRY_AT(open_path(path, 0, out, err), err, "%s", path);
    return TNIO_OK;
}

tnio_status input_open_regular(const char *path, tnio_input **out, tnio_error **err) {
    SCOPED(input, self);
    TRY(open_path(path, O_NONBLOCK, &self, err));
    if (self->size < 0) {
        return FAIL(err, TNIO_ERR_CORRUPT, "not a regular file");
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_input_from_fd(int32_t fd, const char *name, tnio_input **out, tnio_error **err) {
    ENTER_OUT(err, out);
    SCOPED(input, self);
    TRY(new_input(name ? name : "<descriptor>", &self, err));
    TRY_AT(adopt_fd(self, fcntl(fd, F_DUPFD_CLOEXEC, 0), err), err, "%s", self->name);
    REQUIRE(!self->is_directory, err, "%s: open a directory by its path", self->name);
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_input_from_memory(const void *data, int64_t size, const char *name,
                                   tnio_input **out, tnio_error **err) {
    ENTER_OUT(err, out);
    TRY(check_array("data", data, size, err));
    SCOPED(input, self);
    TRY(new_input(name ? name : "<memory>", &self, err));
    self->memory = data ? data : "";
    self->size = size;
    *out = TAKE(self);
    return TNIO_OK;
}

static tnio_status check_hook(const tnio_input *self, bool has_callback, bool may_be_directory,
                              tnio_error **err) {
    REQUIRE(self && has_callback, err, "the input, or its new callback, is NULL");
    ENTER(err, self);
    REQUIRE(!self->redirected && !self->watcher, err, "%s is %s already", self->name,
            self->watcher ? "watched" : "redirected");
    return self->began_as_pipe || self->memory || (self->is_directory && !may_be_directory)
               ? FAIL(err, TNIO_ERR_UNSUPPORTED, "%s: it is not a regular file", self->name)
               : TNIO_OK;
}

static tnio_status take_state(tnio_input *self, tnio_status status, void (*release)(void *state),
                              void *state) {
    if (status == TNIO_OK) {
        self->release = release;
        self->state = state;
    } else if (release) {
        release(state);
    }
    return status;
}

tnio_status tnio_input_redirect(tnio_input *self, tnio_read_fn read, void (*release)(void *state),
                                void *state, tnio_error **err) {
    TRY(take_state(self, check_hook(self, read, false, err), release, state));
    self->redirected = read;
    return TNIO_OK;
}

tnio_status tnio_input_watch(tnio_input *self, tnio_watch_fn check, void (*release)(void *state),
                             void *state, tnio_error **err) {
    TRY(take_state(self, check_hook(self, check, true, err), release, state));
    self->watcher = check;
    return TNIO_OK;
}

bool input_is_watched(const tnio_input *self) {
    return self->watcher != NULL;
}

/* The watcher may start threads, so call it without the lock. */
static tnio_status ask_watcher(tnio_input *self, int64_t offset, const void *data, int64_t size,
                               tnio_error **err) {
    return self->watcher && size > 0
               ? tnio_error_set(err, self->watcher(self->state, offset, data, size, err), NULL)
               : TNIO_OK;
}

tnio_status input_check_all(tnio_input *self, tnio_error **err) {
    return self ? ask_watcher(self, 0, NULL, INT64_MAX, err) : TNIO_OK;
}

const char *input_name(const tnio_input *self) {
    return self->name;
}

int64_t tnio_input_size(const tnio_input *self) {
    if (!self) {
        return 0;
    }
    LOCK_INPUT((tnio_input *)self);
    return self->size;
}

int64_t input_stored_bytes(tnio_input *self) {
    return self->is_directory ? tree_size(self->path) : tnio_input_size(self);
}

bool input_remember_reads(tnio_input *self) {
    return !self->began_as_pipe && !self->memory && witness_begin(&self->earlier_reads, self->fd);
}

tnio_status input_check_earlier_reads(tnio_input *self, tnio_error **err) {
    return self ? witness_check(&self->earlier_reads, self->fd, err) : TNIO_OK;
}

bool input_is_redirected(const tnio_input *self) {
    return self->redirected != NULL;
}

bool input_is_pipe(tnio_input *self) {
    return self && self->began_as_pipe && tnio_input_size(self) < 0;
}

static tnio_status check_holds(int64_t size, int64_t needed, tnio_error **err) {
    return size >= needed ? TNIO_OK
                          : FAIL(err, TNIO_ERR_TRUNCATED,
                                 "truncated: it has %" PRId64 " bytes, but needs at least %" PRId64,
                                 size, needed);
}

static tnio_status check_exact(int64_t size, int64_t expected, tnio_error **err) {
    if (expected >= 0 && size > expected) {
        return FAIL(err, TNIO_ERR_CORRUPT,
                    "it has trailing bytes: its content ends after %" PRId64 " bytes", expected);
    }
    return check_holds(size, expected, err);
}

static tnio_status fail_read_twice(tnio_error **err) {
    return FAIL(err, TNIO_ERR_IO, "a pipe can be read only once; load the document first");
}

/* Grows step by step, so that a length which the input only claims costs no memory. */
static tnio_status fill_head(tnio_input *self, int64_t size, tnio_error **err) {
    while (self->consumed < size) {
        if (self->consumed > self->head.size) {
            return fail_read_twice(err);
        }
        int64_t wanted = min_i64(size - self->consumed, COPY_STEP);
        int64_t got = 0;
        void *room = buffer_extend(&self->head, wanted);
        tnio_status status =
            room ? read_fully(self->fd, -1, room, wanted, &got, err) : FAIL_MEMORY(err);
        self->consumed += got;
        buffer_truncate(&self->head, self->consumed);
        if (got < wanted) {
            return status;
        }
    }
    return TNIO_OK;
}

/* Names the place, because a full TMPDIR would otherwise look like a fault of the input. */
static tnio_status write_copy(int target, const void *data, int64_t size, tnio_error **err) {
    TRY_AT(write_fully(target, &(struct iovec){(void *)data, (size_t)size}, 1, err), err,
           "its temporary copy in %s (TMPDIR)", scratch_directory());
    return TNIO_OK;
}

/* Reads on to `end`, or to the end of the input, copying to `target` unless that is negative. */
static tnio_status copy_on(tnio_input *self, int64_t *position, int64_t end, int target,
                           tnio_error **err) {
    SCOPED_BUFFER(piece);
    for (int64_t got = 1; got > 0 && *position < end; *position += got) {
        int64_t wanted = min_i64(end - *position, COPY_STEP);
        buffer_truncate(&piece, 0);
        TRY_MEMORY(buffer_extend(&piece, wanted), err);
        int64_t offset = self->size < 0 ? -1 : self->base + *position;
        TRY(read_fully(self->fd, offset, piece.data, wanted, &got, err));
        if (target >= 0) {
            TRY(write_copy(target, piece.data, got, err));
        }
    }
    return TNIO_OK;
}

static tnio_status copy_everything(tnio_input *self, int target, tnio_error **err) {
    GUARD_SIGNALS();
    if (self->memory) {
        return write_copy(target, self->memory, self->size, err);
    }
    if (self->size >= 0) {
        return copy_on(self, &(int64_t){0}, self->size, target, err);
    }
    TRY(write_copy(target, self->head.data, self->head.size, err));
    int64_t end = in_range(self->expected_size, INT64_MAX) ? self->expected_size + 1 : INT64_MAX;
    TRY(copy_on(self, &self->consumed, end, target, err));
    return check_exact(self->consumed, self->expected_size, err);
}

/* Later reads of a pipe come from the copy. With `keep_name`, the copy is the input's path. */
static tnio_status copy_to_scratch(tnio_input *self, bool keep_name, tnio_error **err) {
    if (self->size < 0 && self->consumed > self->head.size) {
        return fail_read_twice(err);
    }
    int fd = -1;
    SCOPED_ARRAY(char, path);
    TRY(create_scratch_file(&fd, &path, err));
    if (!keep_name) {
        unlink(path);
    }
    tnio_status status = copy_everything(self, fd, err);
    if (status == TNIO_OK && self->size < 0) {
        close(self->fd);
        self->fd = fd;
        self->size = self->consumed;
        buffer_clear(&self->head);
    } else {
        close(fd);
    }
    if (keep_name && status == TNIO_OK) {
        self->path = TAKE(path);
        self->owns_path = true;
    } else if (keep_name) {
        unlink(path);
    }
    return status;
}

tnio_status input_spool(tnio_input *self, tnio_error **err) {
    if (!self || !self->began_as_pipe) {
        return TNIO_OK;
    }
    LOCK_INPUT(self);
    return self->size < 0 ? copy_to_scratch(self, false, err) : TNIO_OK;
}

tnio_status tnio_input_path(tnio_input *self, const char **path, tnio_error **err) {
    ENTER_OUT(err, path, self);
    if (!self->is_directory) {
        TRY(input_check_all(self, err));
    }
    LOCK_INPUT(self);
    if (!self->path) {
        TRY(copy_to_scratch(self, true, err));
    }
    *path = self->path;
    return TNIO_OK;
}

static tnio_status copy_to_shared_memory(tnio_input *self, tnio_error **err) {
    CANCELLABLE(NULL);
    GUARD_SIGNALS();
    int fd = memfd_create("tnio", MFD_CLOEXEC);
    if (fd < 0) {
        return FAIL_ERRNO(err, "cannot share it with the process that reads it");
    }
    if (write_fully(fd, &(struct iovec){(void *)self->memory, (size_t)self->size}, 1, err)) {
        close(fd);
        return tnio_error_prefix(err, "its copy in memory");
    }
    self->fd = fd;
    return TNIO_OK;
}

tnio_status input_share(tnio_input *self, input_place *out, tnio_error **err) {
    TRY(input_check_all(self, err));
    TRY(input_spool(self, err));
    LOCK_INPUT(self);
    if (self->fd < 0) {
        TRY(copy_to_shared_memory(self, err));
    }
    *out = (input_place){self->fd, self->path, self->base, self->size};
    return TNIO_OK;
}

tnio_status input_from_place(const input_place *place, tnio_input **out, tnio_error **err) {
    SCOPED(input, self);
    TRY(new_input(place->path, &self, err));
    TRY(adopt_fd(self, fcntl(place->fd, F_DUPFD_CLOEXEC, 0), err));
    self->base = place->base;
    self->size = place->size;
    if (*place->path) {
        TRY(absolute_path(place->path, &self->path, err));
    }
    *out = TAKE(self);
    return TNIO_OK;
}

static tnio_status available_size(tnio_input *self, int64_t wanted, int64_t *size,
                                  tnio_error **err) {
    if (self->is_directory) {
        return fail_errno(err, EISDIR, "cannot read");
    }
    LOCK_INPUT(self);
    if (self->size < 0) {
        TRY(fill_head(self, wanted, err));
    }
    *size = self->size < 0 ? self->consumed : self->size;
    return TNIO_OK;
}

tnio_status tnio_input_require(tnio_input *self, int64_t size, tnio_error **err) {
    ENTER(err, self);
    TRY(check_count("size", size, err));
    int64_t available = 0;
    TRY(available_size(self, size, &available, err));
    return check_holds(available, size, err);
}

tnio_status tnio_input_expect_size(tnio_input *self, int64_t size, tnio_error **err) {
    ENTER(err, self);
    TRY(check_count("size", size, err));
    REQUIRE(!self->is_directory, err, "it is a directory, not a file");
    LOCK_INPUT(self);
    self->expected_size = size;
    return check_exact(self->size < 0 ? max_i64(size, self->consumed) : self->size, size, err);
}

static tnio_status read_pipe(tnio_input *self, int64_t offset, char *data, int64_t size,
                             tnio_error **err) {
    int64_t kept = max_i64(min_i64(self->head.size - offset, size), 0);
    if (kept > 0) {
        memcpy(data, (const char *)self->head.data + offset, (size_t)kept);
    }
    if (kept == size) {
        return TNIO_OK;
    }
    if (offset + kept < self->consumed) {
        return fail_read_twice(err);
    }
    TRY(copy_on(self, &self->consumed, offset, -1, err));
    int64_t got = 0;
    tnio_status status = read_fully(self->fd, -1, data + kept, size - kept, &got, err);
    self->consumed += got;
    return status != TNIO_OK ? status : check_holds(self->consumed, offset + size, err);
}

tnio_status tnio_input_read(tnio_input *self, int64_t offset, void *data, int64_t size,
                            tnio_error **err) {
    int64_t end = 0;
    ENTER(err, self);
    TRY(check_count("offset", offset, err));
    TRY(check_array("data", data, size, err));
    if (!checked_add(offset, size, &end)) {
        return FAIL(err, TNIO_ERR_OVERFLOW, "an offset does not fit 64 bits");
    }
    if (self->is_directory) {
        return fail_errno(err, EISDIR, "cannot read");
    }
    if (self->began_as_pipe) {
        LOCK_INPUT(self);
        if (self->size < 0 && (self->one_pass || end <= self->head.size || size == 0)) {
            return read_pipe(self, offset, data, size, err);
        }
        if (self->size < 0) {
            TRY(copy_to_scratch(self, false, err));
        }
    }
    TRY(check_holds(self->size, end, err));
    int64_t got = size;
    if (self->redirected) {
        TRY(tnio_error_set(err, self->redirected(self->state, offset, data, size, err), NULL));
    } else if (!self->memory) {
        TRY(read_fully(self->fd, self->base + offset, data, size, &got, err));
        TRY(witness_read(&self->earlier_reads, self->fd, self->base + offset, data,
                         got == size ? size : 0, err));
    } else if (size > 0) {
        memcpy(data, self->memory + offset, (size_t)size);
    }
    return got == size ? ask_watcher(self, offset, data, size, err) : fail_shrunk(err);
}

tnio_status input_peek(tnio_input *self, int64_t size, buffer *out, tnio_error **err) {
    int64_t available = 0;
    TRY(available_size(self, size, &available, err));
    size = min_i64(size, available);
    void *room = buffer_extend(out, size);
    return room ? tnio_input_read(self, 0, room, size, err) : FAIL_MEMORY(err);
}

tnio_status input_read_all(tnio_input *self, int64_t max_size, buffer *out, tnio_error **err) {
    TRY(input_peek(self, max_size + 1, out, err));
    return out->size <= max_size
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_LIMIT, "it is larger than %" PRId64 " bytes", max_size);
}

void input_begin_pass(tnio_input *self) {
    if (self && self->began_as_pipe) {
        LOCK_INPUT(self);
        self->one_pass = true;
    }
}

tnio_status input_end_pass(tnio_input *self, tnio_error **err) {
    tnio_status status = tnio_error_status(*err);
    /* Memory may have run out only because the pipe claims more than it has. */
    if (!input_is_pipe(self) || (status != TNIO_OK && status != TNIO_ERR_MEMORY)) {
        return status;
    }
    LOCK_INPUT(self);
    SCOPED(error, ending);
    if (in_range(self->expected_size, INT64_MAX) &&
        (copy_on(self, &self->consumed, self->expected_size + 1, -1, &ending) ||
         check_exact(self->consumed, self->expected_size, &ending))) {
        error_clear(err);
        *err = TAKE(ending);
        return tnio_error_prefix(err, self->name);
    }
    return status;
}

tnio_status tnio_input_map(tnio_input *self, int64_t offset, int64_t size, const void **data,
                           tnio_error **err) {
    int64_t end = 0;
    ENTER_OUT(err, data, self);
    TRY(check_count("offset", offset, err));
    TRY(check_count("size", size, err));
    REQUIRE(checked_add(offset, size, &end), err,
            "%" PRId64 " bytes from offset %" PRId64 " overflow 64 bits", size, offset);
    TRY(input_spool(self, err));
    TRY(tnio_input_require(self, end, err));
    TRY(ask_watcher(self, offset, NULL, size, err));
    TRY(witness_read(&self->earlier_reads, self->fd, self->base + offset, NULL, size, err));
    LOCK_INPUT(self);
    if (self->memory || size == 0) {
        *data = self->memory ? self->memory + offset : "";
        return TNIO_OK;
    }
    return mappings_view(&self->views, self->fd, self->base + offset, self->base + end, data, err);
}

int32_t tnio_input_is_directory(const tnio_input *self) {
    return self && self->is_directory;
}

tnio_status tnio_input_list(tnio_input *self, tnio_value **out, tnio_error **err) {
    ENTER_OUT(err, out, self);
    REQUIRE(self->is_directory, err, "%s is not a directory", self->name);
    return list_directory(self->path, out, err);
}

tnio_status tnio_input_member(tnio_input *self, const char *name, tnio_input **out,
                              tnio_error **err) {
    ENTER_OUT(err, out, self, name);
    REQUIRE(self->is_directory, err, "%s is not a directory", self->name);
    REQUIRE(!strchr(name, '/'), err, "the member's name \"%s\" has a slash", name);
    SCOPED_ARRAY(char, path);
    TRY(join_path(self->path, name, &path, err));
    TRY_AT(input_open_regular(path, out, err), err, "%s", name);
    return TNIO_OK;
}
