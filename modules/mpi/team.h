/* The ranks of one collective call. The functions that take a team are collective, take part even
 * if `*err` is set, and give every rank the same result. Rank 0 is the leader. */
#pragma once

#include <tnio/mpi.h>

#include "support/support.h"

/* MPI counts in int. */
enum { MOST_AT_ONCE = 1 << 30 };

typedef struct team {
    MPI_Comm comm; /* a duplicate, which returns its errors */
    int rank, size;
} team;

bool mpi_is_running(void);
/* The error for one of MPI's codes, if it is not MPI_SUCCESS. */
tnio_status check_mpi(int code, const char *action, tnio_error **err);

tnio_status team_join(team *self, MPI_Comm comm, tnio_error **err);
void team_leave(team *self);
/* Spreads the error of the lowest rank that has one, and names that rank unless all have one. */
tnio_status team_agree(const team *self, tnio_error **err);
/* Replaces the others' errors by the leader's, or by none. */
tnio_status team_follow(const team *self, tnio_error **err);
/* Replaces the others' `bytes` by the leader's. */
tnio_status team_broadcast(const team *self, buffer *bytes, tnio_error **err);
tnio_status team_sum(const team *self, int64_t mine, int64_t *total, tnio_error **err);
/* Fills the empty `all` with every rank's bytes, in the order of the ranks. */
tnio_status team_gather(const team *self, const buffer *mine, buffer *all, tnio_error **err);
/* Fails, naming `what`, unless `text` is the leader's on every rank. */
tnio_status team_check_same(const team *self, const char *text, const char *what, tnio_error **err);

/* Runs one rank's own step, and returns from the calling function on all if it failed on any. */
#define AGREE(crew, call, err)                                                                     \
    do {                                                                                           \
        tnio_status own_ = (call);                                                                 \
        TRY(team_agree(crew, err));                                                                \
        TRY(own_);                                                                                 \
    } while (0)

/* As ENTER, for a collective function. It declares the team `crew`. A function that has no pointer
 * to check names `err`, which is never NULL by then. */
#define ENTER_TEAM(crew, comm, err, ...)                                                           \
    SCOPED(error, unwanted_error);                                                                 \
    (err) = (err) ? (err) : &unwanted_error;                                                       \
    __attribute__((cleanup(team_leave))) team crew = {MPI_COMM_NULL, 0, 0};                        \
    TRY(team_join(&(crew), comm, err));                                                            \
    AGREE(&(crew), CHECK_POINTERS(err, __VA_ARGS__), err)
