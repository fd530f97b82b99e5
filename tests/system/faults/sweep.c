#include "tests/system/faults/sweep.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "tests/support/failing_calls.h"
#include "tests/system/faults/allocations.h"

typedef enum outcome { MUST_FAIL, MUST_SUCCEED, EITHER } outcome;

typedef struct fault_rule {
    int kind;
    const char *name;
    call call; /* NO_CALL: an allocation */
    int effect;
    bool lasts;
    outcome outcome;
} fault_rule;

/* Some allocations only make things faster, and so does reserving space. */
static const fault_rule faults[] = {
    {ALLOCATIONS, "allocation", NO_CALL, ENOMEM, false, EITHER},
    {ALLOCATIONS, "every allocation from", NO_CALL, ENOMEM, true, EITHER},
    {WRITES, "ENOSPC from write", CALL_WRITE, ENOSPC, true, MUST_FAIL},
    {WRITES, "EIO at write", CALL_WRITE, EIO, false, MUST_FAIL},
    {WRITES, "EINTR at write", CALL_WRITE, EINTR, false, MUST_SUCCEED},
    {WRITES, "short write", CALL_WRITE, SHORT_COUNT, false, MUST_SUCCEED},
    {WRITES, "ENOSPC at reservation", CALL_RESERVE, ENOSPC, false, EITHER},
    {WRITES, "EINTR at reservation", CALL_RESERVE, EINTR, false, MUST_SUCCEED},
    {WRITES, "ENOSPC at sync", CALL_SYNC, ENOSPC, false, MUST_FAIL},
    {WRITES, "EIO at sync", CALL_SYNC, EIO, false, MUST_FAIL},
    {WRITES, "EINTR at sync", CALL_SYNC, EINTR, false, MUST_SUCCEED},
    {WRITES, "EOPNOTSUPP at a file's sync", CALL_SYNC_FILE, EOPNOTSUPP, false, MUST_FAIL},
    {WRITES, "EOPNOTSUPP from a directory's sync", CALL_SYNC_DIRECTORY, EOPNOTSUPP, true,
     MUST_SUCCEED},
    {WRITES, "EBADF at a directory's sync", CALL_SYNC_DIRECTORY, EBADF, false, MUST_SUCCEED},
    {WRITES, "ENOLCK from lock", CALL_LOCK, ENOLCK, true, MUST_SUCCEED},
    {WRITES, "EINTR at lock", CALL_LOCK, EINTR, false, MUST_SUCCEED},
    {WRITES, "ENOSPC at rename", CALL_RENAME, ENOSPC, false, MUST_FAIL},
    {WRITES, "EIO at rename", CALL_RENAME, EIO, false, MUST_FAIL},
    {WRITES, "EINTR at rename", CALL_RENAME, EINTR, false, MUST_SUCCEED},
    {READS, "EIO at read", CALL_READ, EIO, false, EITHER},
    {READS, "EINTR at read", CALL_READ, EINTR, false, MUST_SUCCEED},
    {READS, "short read", CALL_READ, SHORT_COUNT, false, MUST_SUCCEED},
};

static bool is_expected(const operation *self, const fault_rule *fault, const tnio_error *failure) {
    if (!failure) {
        return fault->outcome != MUST_FAIL || strstr(buffer_text(&notes), strerror(fault->effect));
    }
    if (fault->call == NO_CALL) {
        return tnio_error_status(failure) == TNIO_ERR_MEMORY;
    }
    return fault->outcome != MUST_SUCCEED && tnio_error_status(failure) == TNIO_ERR_IO &&
           tnio_error_errno(failure) == fault->effect &&
           strstr(tnio_error_message(failure), self->path);
}

/* The socket to a helper outlives the call that started it. */
static int64_t count_open_files(void) {
    enum { MORE_THAN_ARE_USED = 64 };
    int64_t count = 0;
    for (int fd = 0; fd < MORE_THAN_ARE_USED; fd++) {
        struct stat status;
        count += fstat(fd, &status) == 0 && !S_ISSOCK(status.st_mode);
    }
    return count;
}

/* Returns whether the operation got as far as the fault. */
static bool inject(const operation *self, const fault_rule *fault, int64_t index, int64_t *wrong) {
    int64_t descriptors = count_open_files();
    if (self->prepare) {
        self->prepare();
    }
    buffer_clear(&notes);
    if (fault->call == NO_CALL) {
        fail_allocation(index, fault->lasts);
    } else {
        fail_call(fault->call, index, fault->effect, fault->lasts);
    }
    tnio_status status = self->run();
    bool was_hit = fault->call == NO_CALL ? stop_failing_allocations() : stop_failing_calls();
    SCOPED(error, failure);
    failure = TAKE(error);
    assert_int_equal(status, tnio_error_status(failure));
    if (was_hit ? !is_expected(self, fault, failure) : failure != NULL) {
        print_error("%s, %s %" PRId64 ": %s: %s\n", self->name, fault->name, index,
                    tnio_status_name(status), tnio_error_message(failure));
        ++*wrong;
    }
    self->check(failure);
    assert_int_equal(count_open_files(), descriptors);
    return was_hit;
}

/* A sanitizer makes the whole sweep take minutes, so there it must be asked for. And what
 * follows the first failure differs little from one allocation to the next. */
static int stride_of(const fault_rule *fault) {
    int stride = fault->call == NO_CALL && fault->lasts ? 7 : 1;
#ifdef __SANITIZE_ADDRESS__
    stride *= getenv("TNIO_TEST_EVERY_FAULT") ? 1 : 13;
#endif
    return stride;
}

void sweep(const operation *self, int kinds) {
    int64_t counts[READS + 1] = {0};
    int64_t wrong = 0;
    for (const fault_rule *fault = faults; fault < faults + COUNT_OF(faults); fault++) {
        int stride = stride_of(fault);
        for (int64_t i = 0; (fault->kind & kinds) && inject(self, fault, i, &wrong); i += stride) {
            counts[fault->kind]++;
        }
    }
    print_message("%s: %" PRId64 " failed allocations, %" PRId64 " failed calls\n", self->name,
                  counts[ALLOCATIONS], counts[WRITES] + counts[READS]);
    for (int kind = ALLOCATIONS; kind <= READS; kind *= 2) {
        assert_true(!(kind & kinds) || counts[kind] > 0);
    }
    assert_int_equal(wrong, 0);
}
