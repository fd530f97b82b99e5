/* The leader creates the temporary file and commits it. In between, each rank writes its share. */
#include <fcntl.h>

#include "modules/mpi/collective.h"
#include "modules/mpi/file.h"
#include "modules/run/digest.h"
#include "support/system/descriptors.h"
#include "support/system/signals.h"

enum {
    PIECE_SIZE =
        1 << 20, /* writes end at its multiples, as the stripes of parallel file systems do */
    WRITE_BACK_SIZE = 8 << 20, /* the disk starts on each such stretch while we write the next */
    LEAST_RANGE = 16 << 20,
    MOST_RANGES = 4096
};

typedef struct writer {
    tnio_job *job;
    const shared_file *file;
    bool sync;
    int64_t written;
    int64_t start; /* of `pending` in the file */
    buffer pending;
    buffer *ranges; /* may be NULL */
    int64_t longest_range;
    tnio_run_range range; /* the one that `hasher` is at */
    blake3_hasher hasher;
} writer;

static void writer_clear(writer *self) {
    buffer_clear(&self->pending);
}

static void end_range(writer *self) {
    if (self->range.size > 0) {
        memcpy(self->range.checksum, digest_finish(&self->hasher).hex, sizeof self->range.checksum);
        buffer_append(self->ranges, &self->range, sizeof self->range);
        self->range.size = 0;
    }
}

static void hash_pending(writer *self) {
    if (self->range.offset + self->range.size != self->start ||
        self->range.size >= self->longest_range) {
        end_range(self);
    }
    if (self->range.size == 0) {
        self->range.offset = self->start;
        blake3_hasher_init(&self->hasher);
    }
    blake3_hasher_update(&self->hasher, self->pending.data, (size_t)self->pending.size);
    self->range.size += self->pending.size;
}

static tnio_status flush(writer *self, tnio_error **err) {
    int64_t size = self->pending.size;
    if (size == 0) {
        return TNIO_OK;
    }
    if (self->ranges) {
        hash_pending(self);
    }
    TRY(file_write(self->file, self->start, self->pending.data, size, err));
    self->start += size;
    self->written += size;
    buffer_truncate(&self->pending, 0);
    if (self->sync && self->start % WRITE_BACK_SIZE == 0) {
        /* Only a hint: the final sync reports any failure. */
        sync_file_range(self->file->fd, self->start - WRITE_BACK_SIZE, WRITE_BACK_SIZE,
                        SYNC_FILE_RANGE_WRITE);
    }
    return tnio_job_advance(self->job, size, err);
}

static tnio_status write_parts(void *user, int64_t offset, int64_t count, const void *const *parts,
                               const int64_t *sizes, tnio_error **err) {
    writer *self = user;
    if (offset != self->start + self->pending.size) {
        TRY(flush(self, err));
        self->start = offset;
    }
    for (int64_t i = 0; i < count; i++) {
        for (int64_t done = 0; done < sizes[i];) {
            int64_t room = PIECE_SIZE - (self->start + self->pending.size) % PIECE_SIZE;
            int64_t taken = min_i64(room, sizes[i] - done);
            TRY_MEMORY(buffer_append(&self->pending, (const char *)parts[i] + done, taken), err);
            done += taken;
            if (taken == room) {
                TRY(flush(self, err));
            }
        }
    }
    return TNIO_OK;
}

static tnio_status write_share(writer *self, const tnio_format *format, const merged *content,
                               bool has_frame, tnio_error **err) {
    tnio_share share = {sizeof share, has_frame, content->tensors.data, write_parts, self};
    for (int64_t i = 0; i < BUFFER_COUNT(&content->tensors, tnio_tensor *); i++) {
        tnio_job_expect(self->job, tnio_tensor_size(share.tensors[i]));
    }
    TRY(tnio_error_set(
        err, format->save_share(self->job, content->document, &share, &(int64_t){0}, err), NULL));
    TRY(flush(self, err));
    end_range(self);
    return self->ranges && self->ranges->failed ? FAIL_MEMORY(err) : TNIO_OK;
}

static tnio_status hash_parts(void *hasher, int64_t offset, int64_t count, const void *const *parts,
                              const int64_t *sizes, tnio_error **err) {
    (void)offset, (void)err;
    for (int64_t i = 0; i < count; i++) {
        blake3_hasher_update(hasher, parts[i], (size_t)sizes[i]);
    }
    return TNIO_OK;
}

/* Ranks whose options gave another layout would write over each other. */
static tnio_status plan(const team *crew, tnio_job *job, const tnio_format *format,
                        const merged *content, int64_t *size, tnio_error **err) {
    blake3_hasher hasher;
    blake3_hasher_init(&hasher);
    tnio_share frame = {sizeof frame, true, NULL, hash_parts, &hasher};
    AGREE(crew,
          tnio_error_set(err, format->save_share(job, content->document, &frame, size, err), NULL),
          err);
    char summary[128];
    (void)snprintf(summary, sizeof summary, "%s %" PRId64 " %s", digest_finish(&hasher).hex, *size,
                   tnio_job_option(job, "sync"));
    return team_check_same(crew, summary, "its options or configuration", err);
}

static tnio_status create(tnio_job *job, const tnio_document *document, const char *path,
                          int64_t size, tnio_output **output, const char **temporary,
                          tnio_error **err) {
    int32_t fd = -1;
    TRY(tnio_output_to_path(path, output, err));
    if (!tnio_output_target(*output)) {
        return FAIL(err, TNIO_ERR_UNSUPPORTED, "the ranks can share only a regular file");
    }
    tnio_output_begin(*output, job, err);
    tnio_output_guard(*output, document, err);
    TRY(tnio_output_path(*output, temporary, &fd, err));
    return reserve_space(fd, size, err);
}

static tnio_status check_covered(const team *crew, int64_t written, int64_t size,
                                 tnio_error **err) {
    int64_t total = 0;
    TRY(team_sum(crew, written, &total, err));
    return total == size
               ? TNIO_OK
               : FAIL(err, TNIO_ERR_PLUGIN,
                      "the shares have %" PRId64 " bytes, but the file has %" PRId64, total, size);
}

tnio_status save_together(const team *crew, const merged *content, const char *path,
                          const tnio_options *options, buffer *ranges, tnio_error **err) {
    GUARD_SIGNALS();
    SCOPED(job, job);
    SCOPED(output, output);
    SCOPED_FILE(file);
    const tnio_format *format = NULL;
    const char *temporary = NULL;
    int64_t size = 0;
    AGREE(crew, tnio_job_new_shared(content->document, path, options, &job, &format, err), err);
    TRY(plan(crew, job, format, content, &size, err));
    if (crew->rank == 0) {
        create(job, content->document, path, size, &output, &temporary, err);
    }
    TRY(team_follow(crew, err));
    TRY(file_open(crew, temporary, true, &file, err));

    __attribute__((cleanup(writer_clear)))
    writer self = {.job = job,
                   .file = &file,
                   .sync = same_text(tnio_job_option(job, "sync"), "true"),
                   .ranges = ranges,
                   .longest_range = max_i64(LEAST_RANGE, size / MOST_RANGES)};
    if (write_share(&self, format, content, crew->rank == 0, err) == TNIO_OK) {
        file_finish(&file, self.sync, err);
    }
    /* Closed before the leader may remove it, which NFS would put off. */
    file_discard(&file);
    if (team_agree(crew, err) == TNIO_OK &&
        check_covered(crew, self.written, size, err) == TNIO_OK && crew->rank == 0) {
        tnio_output_commit(output, err);
    }
    tnio_output_free(TAKE(output));
    return team_follow(crew, err);
}

tnio_status tnio_mpi_save(MPI_Comm comm, const tnio_document *document, int64_t num_owned,
                          tnio_tensor *const *owned, const char *path, const tnio_options *options,
                          tnio_error **err) {
    ENTER_TEAM(crew, comm, err, document, path);
    AGREE(&crew, check_array("owned", owned, num_owned, err), err);
    AGREE(&crew, check_file_name(path, err), err);
    SCOPED_MERGED(content);
    TRY(team_check_same(&crew, path, "the path to save to", err));
    TRY_AT(merge(&crew, document, num_owned, owned, &content, err), err, "cannot save %s", path);
    TRY_AT(save_together(&crew, &content, path, options, NULL, err), err, "cannot save %s", path);
    return TNIO_OK;
}
