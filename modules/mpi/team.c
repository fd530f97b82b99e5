#include "modules/mpi/team.h"

#include <limits.h>

/* Of a fixed size, so that passing it on needs no memory. */
typedef struct verdict {
    tnio_status status;
    int32_t number;
    char message[3 * PATH_MAX];
} verdict;

bool mpi_is_running(void) {
    int has_begun = 0;
    int has_ended = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    return has_begun && !has_ended;
}

tnio_status check_mpi(int code, const char *action, tnio_error **err) {
    if (code == MPI_SUCCESS) {
        return TNIO_OK;
    }
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return FAIL(err, TNIO_ERR_IO, "%s: %.*s", action, (int)strcspn(text, "\n"), text);
}

static tnio_status check_sent(int code, tnio_error **err) {
    return check_mpi(code, "the ranks cannot reach each other", err);
}

tnio_status team_join(team *self, MPI_Comm comm, tnio_error **err) {
    REQUIRE(mpi_is_running(), err, "MPI is not initialised, or is finalised");
    int is_between_groups = 0;
    REQUIRE(comm != MPI_COMM_NULL && MPI_Comm_test_inter(comm, &is_between_groups) == MPI_SUCCESS &&
                !is_between_groups,
            err, "the communicator is null, or joins two groups");
    TRY(check_sent(MPI_Comm_dup(comm, &self->comm), err));
    MPI_Comm_set_errhandler(self->comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(self->comm, &self->rank);
    MPI_Comm_size(self->comm, &self->size);
    return TNIO_OK;
}

void team_leave(team *self) {
    if (self->comm != MPI_COMM_NULL) {
        MPI_Comm_free(&self->comm);
    }
}

/* An error with an errno ends in that number's text, which setting it appends again. */
static tnio_status adopt(verdict *given, tnio_error **err) {
    char reason[128];
    char ending[sizeof reason + 2];
    (void)snprintf(ending, sizeof ending, ": %s", strerror_r(given->number, reason, sizeof reason));
    size_t length = strlen(given->message);
    tnio_error_free(TAKE(*err));
    if (given->number && length > strlen(ending) &&
        same_text(given->message + length - strlen(ending), ending)) {
        given->message[length - strlen(ending)] = '\0';
        return tnio_error_set_errno(err, given->number, given->message);
    }
    return tnio_error_set(err, given->status, given->message);
}

static tnio_status spread(const team *self, int source, bool names_source, tnio_error **err) {
    verdict shared = {tnio_error_status(*err), tnio_error_errno(*err), ""};
    int start =
        names_source ? snprintf(shared.message, sizeof shared.message, "rank %d: ", source) : 0;
    (void)snprintf(shared.message + start, sizeof shared.message - (size_t)start, "%s",
                   tnio_error_message(*err));
    TRY(check_sent(MPI_Bcast(&shared, sizeof shared, MPI_BYTE, source, self->comm), err));
    return adopt(&shared, err);
}

tnio_status team_agree(const team *self, tnio_error **err) {
    int mine[] = {*err ? self->rank : self->size, *err != NULL};
    int least[2];
    TRY(check_sent(MPI_Allreduce(mine, least, 2, MPI_INT, MPI_MIN, self->comm), err));
    return least[0] < self->size ? spread(self, least[0], !least[1], err) : TNIO_OK;
}

tnio_status team_follow(const team *self, tnio_error **err) {
    return spread(self, 0, false, err);
}

tnio_status team_broadcast(const team *self, buffer *bytes, tnio_error **err) {
    int64_t size = bytes->size;
    TRY(check_sent(MPI_Bcast(&size, 1, MPI_INT64_T, 0, self->comm), err));
    if (self->rank > 0) {
        buffer_truncate(bytes, 0);
        buffer_extend(bytes, size);
    }
    AGREE(self, bytes->failed ? FAIL_MEMORY(err) : TNIO_OK, err);
    for (int64_t done = 0; done < size; done += MOST_AT_ONCE) {
        TRY(check_sent(MPI_Bcast((char *)bytes->data + done,
                                 (int)min_i64(size - done, MOST_AT_ONCE), MPI_BYTE, 0, self->comm),
                       err));
    }
    return TNIO_OK;
}

tnio_status team_sum(const team *self, int64_t mine, int64_t *total, tnio_error **err) {
    return check_sent(MPI_Allreduce(&mine, total, 1, MPI_INT64_T, MPI_SUM, self->comm), err);
}

tnio_status team_gather(const team *self, const buffer *mine, buffer *all, tnio_error **err) {
    int64_t total = 0;
    TRY(team_sum(self, mine->size, &total, err));
    if (total > INT_MAX) {
        set_error(err, TNIO_ERR_LIMIT, "the structure that the ranks exchange exceeds 2 GiB");
    }
    SCOPED_ARRAY(int, sizes);
    sizes = allocate_array(self->size, 2 * sizeof *sizes);
    bool has_room = sizes && !mine->failed && !*err && buffer_extend(all, total);
    AGREE(self, has_room ? TNIO_OK : FAIL_MEMORY(err), err);
    int size = (int)mine->size;
    int *starts = sizes + self->size;
    TRY(check_sent(MPI_Allgather(&size, 1, MPI_INT, sizes, 1, MPI_INT, self->comm), err));
    for (int i = 1; i < self->size; i++) {
        starts[i] = starts[i - 1] + sizes[i - 1];
    }
    return check_sent(MPI_Allgatherv(buffer_text(mine), size, MPI_BYTE, all->data, sizes, starts,
                                     MPI_BYTE, self->comm),
                      err);
}

tnio_status team_check_same(const team *self, const char *text, const char *what,
                            tnio_error **err) {
    SCOPED_BUFFER(leaders);
    buffer_append_text(&leaders, text);
    TRY(team_broadcast(self, &leaders, err));
    if (!same_text(buffer_text(&leaders), text)) {
        set_error(err, TNIO_ERR_MISMATCH, "it differs from rank 0 in %s", what);
    }
    return team_agree(self, err);
}

tnio_status tnio_mpi_agree(MPI_Comm comm, tnio_error **err) {
    ENTER_TEAM(crew, comm, err, err);
    return TNIO_OK;
}
