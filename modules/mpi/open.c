/* The leader opens the file and records what it reads. The others open it from that record. */
#include "modules/mpi/collective.h"
#include "modules/mpi/file.h"

enum { HEADER_ALLOWANCE = 64 << 10 };

typedef struct stretch {
    int64_t offset, size; /* that many bytes follow in the record */
} stretch;

typedef struct source {
    shared_file file;
    pthread_mutex_t lock; /* MPI need not allow more than one thread at a time */
    enum { READS, RECORDS, REPLAYS } mode;
    buffer record;
    int64_t room;     /* left for recording */
    int64_t replayed; /* of the record */
} source;

static void release_source(void *state) {
    source *self = state;
    file_discard(&self->file);
    buffer_clear(&self->record);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static bool replay(source *self, stretch wanted, void *data) {
    const char *next = buffer_text(&self->record) + self->replayed;
    if (self->replayed == self->record.size || memcmp(next, &wanted, sizeof wanted) != 0) {
        return false;
    }
    memcpy(data, next + sizeof wanted, (size_t)wanted.size);
    self->replayed += (int64_t)sizeof wanted + wanted.size;
    return true;
}

static tnio_status read_source(void *state, int64_t offset, void *data, int64_t size,
                               tnio_error **err) {
    source *self = state;
    SCOPED_LOCK(&self->lock);
    stretch wanted = {offset, size};
    if (size == 0 || (self->mode == REPLAYS && replay(self, wanted, data))) {
        return TNIO_OK;
    }
    TRY(file_read(&self->file, offset, data, size, err));
    if (self->mode == RECORDS && size <= self->room) {
        self->room -= size;
        buffer_append(&self->record, &wanted, sizeof wanted);
        buffer_append(&self->record, data, size);
    }
    return TNIO_OK;
}

/* The input owns `*out`, which takes `file` over. */
static tnio_status attach(shared_file *file, const char *path, tnio_input **input, source **out,
                          tnio_error **err) {
    TRY(tnio_input_from_fd(file->fd, path, input, err));
    *out = copy_array(&(source){.file = *file, .lock = PTHREAD_MUTEX_INITIALIZER}, 1, sizeof **out);
    TRY_MEMORY(*out, err);
    *file = NO_FILE;
    return tnio_input_redirect(*input, read_source, release_source, *out, err);
}

tnio_status open_together(const team *crew, tnio_context *ctx, const char *path,
                          const tnio_options *options, tnio_document **out, tnio_error **err) {
    SCOPED_FILE(file);
    SCOPED(input, input);
    SCOPED(document, document);
    source *bytes = NULL;
    TRY_AT(file_open(crew, path, false, &file, err), err, "%s", path);
    AGREE(crew, attach(&file, path, &input, &bytes, err), err);
    if (crew->rank == 0) {
        bytes->mode = RECORDS;
        bytes->room = min_i64(tnio_context_limit(ctx, "max_manifest_bytes"), INT64_MAX / 2) +
                      HEADER_ALLOWANCE;
        tnio_open_from(ctx, input, options, &document, err);
    }
    TRY(team_follow(crew, err));
    TRY_AT(team_broadcast(crew, &bytes->record, err), err, "%s", path);
    if (crew->rank > 0) {
        bytes->mode = REPLAYS;
        tnio_open_from(ctx, input, options, &document, err);
    }
    bytes->mode = READS;
    buffer_clear(&bytes->record);
    TRY(team_agree(crew, err));
    *out = TAKE(document);
    return TNIO_OK;
}

tnio_status tnio_mpi_open(MPI_Comm comm, tnio_context *ctx, const char *path,
                          const tnio_options *options, tnio_document **out, tnio_error **err) {
    GIVE(out, NULL);
    ENTER_TEAM(crew, comm, err, ctx, path, out);
    TRY(team_check_same(&crew, path, "the path to open", err));
    return open_together(&crew, ctx, path, options, out, err);
}

static tnio_status load_each(int64_t count, tnio_tensor *const *tensors,
                             const tnio_options *options, tnio_error **err) {
    SCOPED(job, job);
    for (int64_t i = 0; i < count; i++) {
        REQUIRE(tensors[i], err, "tensor %" PRId64 " to load is NULL", i);
        if (!job) {
            TRY(tnio_job_new(tnio_symmetry_context(tnio_tensor_symmetry(tensors[i])), options, 0,
                             &job, err));
        }
        tnio_job_expect(job, tnio_tensor_size(tensors[i]));
    }
    for (int64_t i = 0; i < count; i++) {
        TRY(tnio_tensor_load(tensors[i], err));
        TRY(tnio_job_advance(job, tnio_tensor_size(tensors[i]), err));
    }
    return TNIO_OK;
}

tnio_status tnio_mpi_load(MPI_Comm comm, int64_t count, tnio_tensor *const *tensors,
                          const tnio_options *options, tnio_error **err) {
    ENTER_TEAM(crew, comm, err, err);
    AGREE(&crew, check_array("tensors", tensors, count, err), err);
    AGREE(&crew, load_each(count, tensors, options, err), err);
    return TNIO_OK;
}
