/* The leader makes the serial call of the module `run`, with a delegate. When that call needs work
 * on the state's numbers, the leader sends an order, and all ranks carry it out together. */
#include "modules/mpi/collective.h"
#include "modules/mpi/file.h"
#include "modules/run/digest.h"
#include "modules/run/spans.h"

typedef enum order { SAVE, HASH, SEARCH, OPEN, DISMISS } order;

typedef struct task {
    const team *crew;
    tnio_context *ctx;
    tnio_options *options;    /* for each rank's own work */
    tnio_options *delegating; /* the same with the delegate, for the leader's call */
    tnio_run_delegate delegate;
    merged content;
    buffer ranges;         /* to be hashed, or the result of SAVE or HASH */
    buffer spoiled;        /* the indices of the tensors that SEARCH found */
    tnio_document *opened; /* by the last OPEN */
} task;

static void task_clear(task *self) {
    tnio_options_free(self->options);
    tnio_options_free(self->delegating);
    merged_clear(&self->content);
    buffer_clear(&self->ranges);
    buffer_clear(&self->spoiled);
    tnio_document_free(self->opened);
}

#define SCOPED_TASK(name, crew, ctx)                                                               \
    __attribute__((cleanup(task_clear))) task name = {crew, ctx, .options = NULL}

static int by_offset(const void *first, const void *second) {
    const tnio_run_range *a = first;
    const tnio_run_range *b = second;
    int difference = (a->offset > b->offset) - (a->offset < b->offset);
    return difference ? difference : (a->size > b->size) - (a->size < b->size);
}

static tnio_status collect_ranges(task *self, const buffer *mine, tnio_error **err) {
    buffer_clear(&self->ranges);
    TRY(team_gather(self->crew, mine, &self->ranges, err));
    qsort(self->ranges.data, (size_t)BUFFER_COUNT(&self->ranges, tnio_run_range),
          sizeof(tnio_run_range), by_offset);
    return TNIO_OK;
}

static tnio_status hash_share(const task *self, int fd, buffer *out, tnio_error **err) {
    SCOPED(job, job);
    TRY(tnio_job_new(self->ctx, self->options, 0, &job, err));
    const tnio_run_range *all = self->ranges.data;
    for (int64_t i = self->crew->rank; i < BUFFER_COUNT(&self->ranges, tnio_run_range);
         i += self->crew->size) {
        TRY_MEMORY(buffer_append(out, &all[i], sizeof *all), err);
        tnio_job_expect(job, all[i].size);
    }
    /* One by one, which starts no threads: the other processors have their own ranks. */
    for (int64_t i = 0; i < BUFFER_COUNT(out, tnio_run_range); i++) {
        TRY(digest_ranges(job, fd, 1, (tnio_run_range *)out->data + i, err));
    }
    return TNIO_OK;
}

static tnio_status search_share(const task *self, buffer *out, tnio_error **err) {
    const tnio_tensor *const *owned = self->content.tensors.data;
    for (int64_t i = 0; i < BUFFER_COUNT(&self->content.tensors, tnio_tensor *); i++) {
        census found = {0};
        if (owned[i]) {
            TRY(search_tensor(owned[i], &found, err));
        }
        TRY_MEMORY(found.num_spoiled == 0 || buffer_append(out, &i, sizeof i), err);
    }
    return TNIO_OK;
}

static tnio_status carry_out(task *self, order given, const char *path, tnio_error **err) {
    SCOPED_BUFFER(mine);
    SCOPED_FILE(file);
    switch (given) {
    case SAVE:
        TRY(save_together(self->crew, &self->content, path, self->options, &mine, err));
        return collect_ranges(self, &mine, err);
    case HASH:
        TRY(team_broadcast(self->crew, &self->ranges, err));
        TRY(file_open(self->crew, path, false, &file, err));
        AGREE(self->crew, hash_share(self, file.fd, &mine, err), err);
        return collect_ranges(self, &mine, err);
    case SEARCH:
        AGREE(self->crew, search_share(self, &mine, err), err);
        return team_gather(self->crew, &mine, &self->spoiled, err);
    default:
        tnio_document_free(TAKE(self->opened));
        return open_together(self->crew, self->ctx, path, self->options, &self->opened, err);
    }
}

/* Sending an order allocates nothing, so the leader can dismiss the others even without memory. */
static tnio_status take_order(task *self, int *given, const char *path, tnio_error **err) {
    tnio_status status = check_mpi(MPI_Bcast(given, 1, MPI_INT, 0, self->crew->comm),
                                   "the ranks cannot reach each other", err);
    if (status != TNIO_OK || *given == DISMISS) {
        *given = DISMISS;
        return status;
    }
    SCOPED_BUFFER(shared_path);
    buffer_append_text(&shared_path, path);
    TRY(team_broadcast(self->crew, &shared_path, err));
    return carry_out(self, (order)*given, buffer_text(&shared_path), err);
}

/* The leader comes here when its call has returned, and the others at once. */
static tnio_status finish(task *self, tnio_error **err) {
    int given = DISMISS;
    do {
        SCOPED(error, ignored); /* the leader got the same error, and decides */
        take_order(self, &given, "", &ignored);
    } while (given != DISMISS);
    return team_follow(self->crew, err);
}

static tnio_status order_save(void *user, const char *path, tnio_run_range **ranges, int64_t *count,
                              tnio_error **err) {
    task *self = user;
    TRY(take_order(self, &(int){SAVE}, path, err));
    *count = BUFFER_COUNT(&self->ranges, tnio_run_range);
    *ranges = buffer_take(&self->ranges);
    return TNIO_OK;
}

static tnio_status order_hash(void *user, const char *path, tnio_run_range *ranges, int64_t count,
                              tnio_error **err) {
    task *self = user;
    buffer_clear(&self->ranges);
    buffer_append(&self->ranges, ranges, count * (int64_t)sizeof *ranges);
    TRY(take_order(self, &(int){HASH}, path, err));
    memcpy(ranges, self->ranges.data, (size_t)self->ranges.size);
    return TNIO_OK;
}

static tnio_status order_search(void *user, bool *flags, tnio_error **err) {
    task *self = user;
    TRY(take_order(self, &(int){SEARCH}, "", err));
    for (int64_t i = 0; i < BUFFER_COUNT(&self->spoiled, int64_t); i++) {
        flags[((const int64_t *)self->spoiled.data)[i]] = true;
    }
    return TNIO_OK;
}

static tnio_status order_open(void *user, const char *path, tnio_document **out, tnio_error **err) {
    task *self = user;
    TRY(take_order(self, &(int){OPEN}, path, err));
    *out = tnio_document_retain(self->opened);
    return TNIO_OK;
}

static tnio_status prepare(task *self, const tnio_options *options, tnio_error **err) {
    self->delegate = (tnio_run_delegate){
        sizeof self->delegate, self, order_save, order_hash, order_open, order_search};
    tnio_options_copy(options, &self->options, err);
    tnio_options_copy(options, &self->delegating, err);
    tnio_options_attach(self->delegating, TNIO_RUN_DELEGATE, &self->delegate, err);
    return team_agree(self->crew, err);
}

static tnio_status prepare_save(task *self, const tnio_document *state, int64_t num_owned,
                                tnio_tensor *const *owned, const tnio_options *options,
                                tnio_error **err) {
    TRY(prepare(self, options, err));
    AGREE(self->crew, tnio_options_set(self->options, "sync", "true", err), err);
    TRY_AT(merge(self->crew, state, num_owned, owned, &self->content, err), err,
           "cannot save a checkpoint");
    return TNIO_OK;
}

/* The leader's `*found` is NULL if there is no checkpoint. `progress` may be NULL. */
static tnio_status share_opened(task *self, tnio_value **found, tnio_value **progress,
                                tnio_document **state, tnio_error **err) {
    SCOPED_ARRAY(char, text);
    SCOPED_BUFFER(shared);
    if (*found && tnio_value_print(*found, TNIO_JSON_EXACT, &text, err) == TNIO_OK) {
        buffer_append_text(&shared, text);
    }
    TRY(team_broadcast(self->crew, &shared, err));
    if (!*found && shared.size > 0) {
        tnio_value_parse(self->ctx, shared.data, shared.size, TNIO_JSON_EXACT, found, err);
    }
    TRY(team_agree(self->crew, err));
    *state = TAKE(self->opened);
    GIVE(progress, TAKE(*found));
    return TNIO_OK;
}

tnio_status tnio_mpi_checkpoint_save(MPI_Comm comm, const tnio_document *state, int64_t num_owned,
                                     tnio_tensor *const *owned, const char *path,
                                     const tnio_value *config, const tnio_value *progress,
                                     const tnio_options *options, tnio_error **err) {
    ENTER_TEAM(crew, comm, err, state, path);
    AGREE(&crew, check_array("owned", owned, num_owned, err), err);
    SCOPED_TASK(self, &crew, tnio_document_context(state));
    TRY(team_check_same(&crew, path, "the path to save to", err));
    TRY(prepare_save(&self, state, num_owned, owned, options, err));
    if (crew.rank == 0) {
        tnio_checkpoint_save(self.content.document, path, config, progress, self.delegating, err);
    }
    return finish(&self, err);
}

tnio_status tnio_mpi_run_save(MPI_Comm comm, tnio_run *run, const tnio_document *state,
                              int64_t num_owned, tnio_tensor *const *owned,
                              const tnio_value *progress, const tnio_options *options,
                              tnio_error **err) {
    ENTER_TEAM(crew, comm, err, state);
    AGREE(&crew, check_array("owned", owned, num_owned, err), err);
    SCOPED_TASK(self, &crew, tnio_document_context(state));
    TRY(prepare_save(&self, state, num_owned, owned, options, err));
    if (crew.rank == 0) {
        tnio_run_save(run, self.content.document, progress, self.delegating, err);
    }
    return finish(&self, err);
}

tnio_status tnio_mpi_checkpoint_open(MPI_Comm comm, tnio_context *ctx, const char *path,
                                     const tnio_value *config, const tnio_options *options,
                                     tnio_value **progress, tnio_document **state,
                                     tnio_error **err) {
    GIVE(progress, NULL);
    GIVE(state, NULL);
    ENTER_TEAM(crew, comm, err, ctx, path, state);
    SCOPED_TASK(self, &crew, ctx);
    SCOPED(value, found);
    SCOPED(document, leaders);
    int64_t asking = 0;
    TRY(team_check_same(&crew, path, "the path to open", err));
    TRY(team_sum(&crew, progress != NULL, &asking, err));
    TRY(prepare(&self, options, err));
    if (crew.rank == 0) {
        tnio_checkpoint_open(ctx, path, config, self.delegating, asking ? &found : NULL, &leaders,
                             err);
    }
    TRY(finish(&self, err));
    return share_opened(&self, &found, progress, state, err);
}

tnio_status tnio_mpi_run_open(MPI_Comm comm, tnio_context *ctx, const char *path,
                              const tnio_value *config, const tnio_options *options, tnio_run **out,
                              tnio_value **progress, tnio_document **state, tnio_error **err) {
    GIVE(progress, NULL);
    GIVE(state, NULL);
    GIVE(out, NULL);
    ENTER_TEAM(crew, comm, err, ctx, path, out, progress, state);
    SCOPED_TASK(self, &crew, ctx);
    SCOPED(run, run);
    SCOPED(value, found);
    SCOPED(document, leaders);
    TRY(team_check_same(&crew, path, "the path to open", err));
    TRY(prepare(&self, options, err));
    if (crew.rank == 0) {
        tnio_run_open(ctx, path, config, self.delegating, &run, &found, &leaders, err);
    }
    TRY(finish(&self, err));
    TRY(share_opened(&self, &found, progress, state, err));
    *out = TAKE(run);
    return TNIO_OK;
}

tnio_status tnio_mpi_run_ask(MPI_Comm comm, const tnio_run *run, int32_t *is_due, int32_t *signal,
                             tnio_error **err) {
    GIVE(is_due, 0);
    GIVE(signal, 0);
    ENTER_TEAM(crew, comm, err, is_due, signal);
    int32_t mine[] = {tnio_run_signal(run), tnio_run_is_due(run)};
    int32_t all[COUNT_OF(mine)];
    TRY(check_mpi(MPI_Allreduce(mine, all, COUNT_OF(mine), MPI_INT32_T, MPI_MAX, crew.comm),
                  "the ranks cannot reach each other", err));
    *signal = all[0];
    *is_due = all[0] || all[1];
    return TNIO_OK;
}
