#include "core/bytes/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/job.h"
#include "support/system/gather.h"

enum {
    BUFFER_SIZE = 1 << 18,
    RESERVE_SIZE = 1 << 20,   /* below this, reserving gains nothing */
    WRITE_BACK_SIZE = 1 << 23 /* the disk starts on each such stretch while we write the next */
};

typedef enum destination { TO_FILE, TO_DEVICE, TO_FD, TO_MEMORY, TO_MEMBER } destination;
typedef enum usage { NEW, UNUSED, AS_BYTES, AS_DIRECTORY, BY_PATH, ENDED } usage;

struct tnio_output {
    destination destination;
    usage usage;
    char *name;
    int fd;
    staging staging; /* TO_FILE only */
    commit_check check;
    char *scratch_path; /* BY_PATH to anything but a file: written here, and copied at the end */
    int scratch_fd;
    tnio_output *member;
    tnio_job *job;
    bool sync;
    bool must_not_reserve;
    bool has_failed;    /* a write or the check; the caller may have ignored that */
    gatherer unwritten; /* for TO_MEMORY, everything is pending */
    int64_t position, reserved, written_back;
};

static tnio_status new_output(destination kind, const char *name, int fd, tnio_output **out,
                              tnio_error **err) {
    SCOPED(output, self);
    self = copy_array(&(tnio_output){.destination = kind, .fd = fd}, 1, sizeof *self);
    if (self) {
        self->name = strdup(name);
    }
    TRY_MEMORY(self && self->name, err);
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_output_to_path(const char *path, tnio_output **out, tnio_error **err) {
    ENTER_OUT(err, out, path);
    TRY(check_file_name(path, err));
    struct stat old;
    /* A device or a named pipe must be written to, not replaced. */
    bool is_device = stat(path, &old) == 0 && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode);
    SCOPED(output, self);
    TRY(new_output(is_device ? TO_DEVICE : TO_FILE, path, -1, &self, err));
    if (!is_device) {
        TRY_AT(staging_init(&self->staging, path, err), err, "%s", path);
    }
    if (self->staging.is_descriptor) {
        self->destination = TO_DEVICE;
        free(TAKE(self->staging.target));
    }
    *out = TAKE(self);
    return TNIO_OK;
}

tnio_status tnio_output_to_fd(int32_t fd, const char *name, tnio_output **out, tnio_error **err) {
    ENTER_OUT(err, out);
    TRY(check_count("fd", fd, err));
    return new_output(TO_FD, name ? name : "<descriptor>", fd, out, err);
}

tnio_status tnio_output_to_memory(tnio_output **out, tnio_error **err) {
    ENTER_OUT(err, out);
    return new_output(TO_MEMORY, "<memory>", -1, out, err);
}

static void release_files(tnio_output *self) {
    tnio_output_free(TAKE(self->member));
    if (self->fd >= 0 && self->destination != TO_FD) {
        close(self->fd);
    }
    self->fd = -1;
    if (self->scratch_path) {
        close(self->scratch_fd);
        unlink(self->scratch_path);
        free(TAKE(self->scratch_path));
    }
    if (self->check.state) {
        self->check.release(TAKE(self->check.state));
    }
    staging_discard(&self->staging);
}

void tnio_output_free(tnio_output *self) {
    if (self) {
        release_files(self);
        gatherer_clear(&self->unwritten);
        free(self->staging.target);
        free(self->name);
        free(self);
    }
}

const char *output_name(const tnio_output *self) {
    return self->name;
}

const char *output_given_path(const tnio_output *self) {
    return self->destination == TO_FILE || self->destination == TO_DEVICE ? self->name : NULL;
}

const char *tnio_output_target(const tnio_output *self) {
    return self ? self->staging.target : NULL;
}

int64_t tnio_output_position(const tnio_output *self) {
    return self ? self->position : 0;
}

const void *tnio_output_data(const tnio_output *self, int64_t *size) {
    bool in_memory = self && self->destination == TO_MEMORY;
    if (size) {
        *size = in_memory ? self->unwritten.pending.size : 0;
    }
    return in_memory ? self->unwritten.pending.data : NULL;
}

tnio_status output_begin(tnio_output *self, tnio_job *job, bool sync, tnio_error **err) {
    REQUIRE(self->usage == NEW, err, "an output takes only one save");
    self->usage = UNUSED;
    self->job = job;
    self->sync = sync;
    if (self->destination == TO_FILE && staging_take_turn(&self->staging, err) != TNIO_OK) {
        return output_end(self, err);
    }
    return TNIO_OK;
}

tnio_job *output_job(const tnio_output *self) {
    return self->job;
}

staging *output_staging(tnio_output *self) {
    return self->destination == TO_FILE ? &self->staging : NULL;
}

tnio_status output_set_check(tnio_output *self, commit_check check, tnio_error **err) {
    if (self->check.state) {
        check.release(check.state);
        return FAIL(err, TNIO_ERR_ARGUMENT, "the output is guarded already");
    }
    self->check = check;
    return TNIO_OK;
}

tnio_status output_remember(tnio_output *self, tnio_status status) {
    self->has_failed |= status != TNIO_OK;
    return status;
}

tnio_status output_borrow(tnio_job *job, int fd, const char *path, const char *target,
                          tnio_output **out, tnio_error **err) {
    SCOPED(output, self);
    TRY(new_output(TO_FD, path, fd, &self, err));
    self->usage = BY_PATH;
    self->job = job;
    self->sync = job_flag(job, "sync");
    self->staging.target = strdup(target);
    TRY_MEMORY(self->staging.target, err);
    *out = TAKE(self);
    return TNIO_OK;
}

static tnio_status use_as(tnio_output *self, usage wanted, tnio_error **err) {
    if (self->usage == wanted) {
        return TNIO_OK;
    }
    REQUIRE(self->job, err, "the output is not between the start of a save and its commit");
    REQUIRE(self->usage == UNUSED, err, "an output takes only one of bytes, members and a path");
    if (self->destination == TO_FILE) {
        TRY(staging_begin(&self->staging, wanted == AS_DIRECTORY, &self->fd, err));
    } else if (wanted == AS_DIRECTORY) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED,
                    "this format writes a directory, so it needs a path");
    } else if (wanted == BY_PATH) {
        TRY(create_scratch_file(&self->scratch_fd, &self->scratch_path, err));
    } else if (self->destination == TO_DEVICE) {
        /* Reopening a descriptor loses its position, and what it holds must stay. */
        int append = self->staging.is_descriptor ? O_APPEND : 0;
        self->fd = open(self->name, O_WRONLY | O_CLOEXEC | O_NOCTTY | append);
        if (self->fd < 0) {
            return FAIL_ERRNO(err, "cannot open");
        }
    }
    self->usage = wanted;
    return TNIO_OK;
}

static bool is_own_file(const tnio_output *self) {
    return self->destination == TO_FILE || self->destination == TO_MEMBER;
}

/* That of the new file that a commit puts in place, or -1. */
static int final_fd(const tnio_output *self) {
    return is_own_file(self) || (self->usage == BY_PATH && !self->scratch_path) ? self->fd : -1;
}

void output_skip_turn(tnio_output *self) {
    self->staging.skips_turn = true;
}

void output_forbid_reserving(tnio_output *self) {
    self->must_not_reserve = true;
}

tnio_status tnio_output_reserve(tnio_output *self, int64_t size, tnio_error **err) {
    ENTER(err, self);
    TRY(check_count("size", size, err));
    TRY(use_as(self, self->usage == BY_PATH ? BY_PATH : AS_BYTES, err));
    if (final_fd(self) < 0 || size < RESERVE_SIZE || self->must_not_reserve) {
        return TNIO_OK;
    }
    self->reserved = self->usage == BY_PATH ? 0 : max_i64(self->reserved, size);
    return reserve_space(self->fd, size, err);
}

/* Only a hint: the final fsync reports any failure. */
static void start_write_back(tnio_output *self, int64_t end) {
    int64_t stretch = (end - self->written_back) & -(int64_t)WRITE_BACK_SIZE;
    if (self->sync && final_fd(self) >= 0 && stretch > 0) {
        sync_file_range(self->fd, self->written_back, stretch, SYNC_FILE_RANGE_WRITE);
        self->written_back += stretch;
    }
}

static tnio_status write_vectors(void *output, int64_t offset, struct iovec *vectors, int64_t count,
                                 tnio_error **err) {
    tnio_output *self = output;
    (void)offset;
    TRY(write_fully(self->fd, vectors, count, err));
    start_write_back(self, self->position);
    return TNIO_OK;
}

static tnio_status write_parts(tnio_output *self, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    TRY(check_array("parts", parts, count, err));
    TRY(check_array("sizes", sizes, count, err));
    TRY(use_as(self, AS_BYTES, err));
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        REQUIRE(sizes[i] >= 0 && checked_add(total, sizes[i], &total), err,
                "part %" PRId64 " to write has the impossible size %" PRId64, i, sizes[i]);
        REQUIRE(parts[i] || sizes[i] == 0, err, "part %" PRId64 " to write is NULL", i);
    }
    self->position += total;
    if (self->destination == TO_MEMORY) {
        for (int64_t i = 0; i < count; i++) {
            TRY_MEMORY(buffer_append(&self->unwritten.pending, parts[i], sizes[i]), err);
        }
    } else {
        TRY(gather_parts(&self->unwritten, count, parts, sizes, total, write_vectors, self, err));
    }
    return tnio_job_advance(self->job, total, err);
}

tnio_status tnio_output_write_parts(tnio_output *self, int64_t count, const void *const *parts,
                                    const int64_t *sizes, tnio_error **err) {
    ENTER(err, self);
    return output_remember(self, write_parts(self, count, parts, sizes, err));
}

tnio_status tnio_output_write(tnio_output *self, const void *data, int64_t size, tnio_error **err) {
    return tnio_output_write_parts(self, 1, &data, &size, err);
}

static tnio_status append_parts(void *output, int64_t offset, int64_t count,
                                const void *const *parts, const int64_t *sizes, tnio_error **err) {
    REQUIRE(offset == tnio_output_position(output), err, "the records leave a gap, or overlap");
    return tnio_output_write_parts(output, count, parts, sizes, err);
}

tnio_status output_begin_placing(tnio_output *self, destination_file *out, tnio_error **err) {
    TRY(use_as(self, self->usage == BY_PATH ? BY_PATH : AS_BYTES, err));
    *out = (destination_file){.fd = self->scratch_path ? self->scratch_fd : final_fd(self),
                              .in_order = {.write = append_parts, .user = self}};
    if (self->destination == TO_FILE) {
        out->observer = tnio_job_attachment(self->job, TNIO_OBSERVER);
    }
    return out->fd < 0 ? TNIO_OK : gather_flush(&self->unwritten, write_vectors, self, err);
}

tnio_status output_count_placed(tnio_output *self, int64_t end, int64_t size, tnio_error **err) {
    if (self->usage == AS_BYTES) {
        self->position = self->unwritten.offset = max_i64(self->position, end);
    }
    start_write_back(self, end);
    /* A scratch file counts when it is copied. */
    return tnio_job_advance(self->job, self->scratch_path ? 0 : size, err);
}

tnio_status output_end_placing(tnio_output *self, tnio_error **err) {
    return self->usage != AS_BYTES || lseek(self->fd, self->position, SEEK_SET) >= 0
               ? TNIO_OK
               : FAIL_ERRNO(err, "cannot write");
}

tnio_status tnio_output_path(tnio_output *self, const char **path, int32_t *fd, tnio_error **err) {
    ENTER_OUT(err, path, self, fd);
    TRY(use_as(self, BY_PATH, err));
    const char *own = self->destination == TO_FILE ? self->staging.temporary : self->name;
    *path = self->scratch_path ? self->scratch_path : own;
    *fd = self->scratch_path ? self->scratch_fd : self->fd;
    return TNIO_OK;
}

tnio_status tnio_output_directory(tnio_output *self, const char **path, tnio_error **err) {
    ENTER_OUT(err, path, self);
    TRY(use_as(self, AS_DIRECTORY, err));
    *path = self->staging.temporary;
    return TNIO_OK;
}

static tnio_status copy_scratch(tnio_output *self, tnio_error **err) {
    SCOPED_ARRAY(char, piece);
    piece = allocate_array(BUFFER_SIZE, 1);
    self->usage = UNUSED;
    for (int64_t got = BUFFER_SIZE; got == BUFFER_SIZE;) {
        TRY_MEMORY(piece, err);
        TRY(read_fully(self->scratch_fd, self->position, piece, BUFFER_SIZE, &got, err));
        TRY(tnio_output_write(self, piece, got, err));
    }
    return TNIO_OK;
}

static tnio_status finish_member(tnio_output *self, tnio_error **err);

/* Writes what is pending. A file that the output created is also synced and closed. */
static tnio_status finish(tnio_output *self, tnio_error **err) {
    REQUIRE(!self->has_failed, err, "it cannot be committed, as an earlier call on it failed");
    if (self->usage == UNUSED) {
        TRY(use_as(self, AS_BYTES, err));
    }
    if (self->scratch_path) {
        TRY(copy_scratch(self, err));
    }
    TRY(finish_member(self, err));
    if (self->usage == AS_BYTES && self->destination != TO_MEMORY) {
        TRY(gather_flush(&self->unwritten, write_vectors, self, err));
    }
    if (!is_own_file(self)) {
        return TNIO_OK;
    }
    if (self->reserved > self->position &&
        TEMP_FAILURE_RETRY(ftruncate(self->fd, self->position)) != 0) {
        return FAIL_ERRNO(err, "cannot write");
    }
    if (self->sync) {
        TRY(sync_descriptor(self->fd, err));
    }
    return close_written(&self->fd, err);
}

static tnio_status finish_member(tnio_output *self, tnio_error **err) {
    SCOPED(output, member);
    member = TAKE(self->member);
    if (member) {
        TRY_AT(finish(member, err), err, "%s", member->name);
    }
    return TNIO_OK;
}

tnio_status tnio_output_member(tnio_output *self, const char *name, tnio_output **member,
                               tnio_error **err) {
    ENTER_OUT(err, member, self, name);
    REQUIRE(!strchr(name, '/'), err, "the member's name \"%s\" has a slash", name);
    TRY(use_as(self, AS_DIRECTORY, err));
    TRY(finish_member(self, err));
    TRY(new_output(TO_MEMBER, name, -1, &self->member, err));
    TRY(output_begin(self->member, self->job, self->sync, err));
    self->member->usage = AS_BYTES;
    self->member->must_not_reserve = self->must_not_reserve;
    TRY_AT(staging_add_member(&self->staging, self->fd, name, &self->member->fd, err), err, "%s",
           name);
    *member = self->member;
    return TNIO_OK;
}

static tnio_status commit(tnio_output *self, tnio_error **err) {
    if (self->check.state) {
        TRY(self->check.run(self->check.state, self->job, self->staging.temporary, err));
    }
    /* The sync may take long, so there is a last chance to cancel after it. */
    TRY(tnio_job_advance(self->job, 0, err));
    return staging_commit(&self->staging, self->sync, err);
}

tnio_status output_end(tnio_output *self, tnio_error **err) {
    if (!*err && finish(self, err) == TNIO_OK && self->destination == TO_FILE) {
        commit(self, err);
    }
    if (*err) {
        buffer_clear(&self->unwritten.pending);
    }
    release_files(self);
    self->usage = ENDED;
    self->job = NULL;
    return tnio_error_status(*err);
}

tnio_status tnio_output_begin(tnio_output *self, tnio_job *job, tnio_error **err) {
    ENTER(err, self, job);
    CANCELLABLE(job);
    GUARD_SIGNALS();
    return output_begin(self, job, job_flag(job, "sync"), err);
}

tnio_status tnio_output_commit(tnio_output *self, tnio_error **err) {
    ENTER(err, self);
    REQUIRE(self->job, err, "the output has not begun a save, or has ended it");
    REQUIRE(self->destination != TO_MEMBER, err, "a member is committed with its directory");
    GUARD_SIGNALS();
    return output_end(self, err);
}
