/* The lock of a run, against other kinds of lock and across forks. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/system/lock.h"
#include "tests/support/rows.h"

static enum {
    AS_USUAL,
    NODE_LOCAL,
    AS_RECORD_LOCK,
    AS_RIVAL_RECORD_LOCK,
    REFUSED,
    NUM_FLOCKS
} flock_is;

/* The libraries call this one. With NODE_LOCAL, each descriptor is on a node of its own. */
__attribute__((visibility("default"))) int flock(int fd, int operation) {
    struct flock whole = {.l_type = operation & LOCK_UN ? F_UNLCK : F_WRLCK};
    switch (flock_is) {
    case NODE_LOCAL:
        return 0;
    case AS_RECORD_LOCK:
        return fcntl(fd, F_OFD_SETLK, &whole);
    case AS_RIVAL_RECORD_LOCK: /* it conflicts with a record lock on the same descriptor */
        return fcntl(fd, F_SETLK, &whole);
    case REFUSED:
        errno = ENOLCK;
        return -1;
    default:
        return (int)syscall(SYS_flock, fd, operation);
    }
}

static tnio_status open_run(tnio_run **run) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    config = sample_config(1);
    return tnio_run_open(context, "run", config, OPTIONS("strict=true"), run, &progress, &state,
                         &error);
}

static tnio_status try_save(tnio_run *run, uint64_t step) {
    SCOPED(value, progress);
    SCOPED(document, state);
    progress = at_step(step);
    state = state_of(step);
    return tnio_run_save(run, state, progress, NULL, &error);
}

static void one_writer_whatever_flock_does(void **unused) {
    (void)unused;
    for (flock_is = AS_USUAL; flock_is < NUM_FLOCKS; flock_is++) {
        SCOPED(run, first);
        SCOPED(run, second);
        OK(open_run(&first));
        FAILS(open_run(&second), TNIO_ERR_BUSY, "another writer is at work there (process");
        save_step(first, flock_is);
        FAILS(open_run(&second), TNIO_ERR_BUSY, "another writer is at work there (process");
    }
    flock_is = AS_USUAL;
}

/* That release takes flock alone. */
static void a_writer_of_release_0_1_is_kept_out_and_keeps_us_out(void **unused) {
    (void)unused;
    for (int is_nfs = 0; is_nfs < 2; is_nfs++) {
        SCOPED(run, run);
        flock_is = is_nfs ? AS_RECORD_LOCK : AS_USUAL;
        OK(open_run(&run));
        int old = open("run/.lock", O_RDWR);
        assert_int_equal(flock(old, LOCK_EX | LOCK_NB), -1);
        assert_int_equal(errno, EWOULDBLOCK);
        tnio_run_free(TAKE(run));
        assert_int_equal(flock(old, LOCK_EX | LOCK_NB), 0);
        FAILS(open_run(&run), TNIO_ERR_BUSY, "another writer");
        close(old);
    }
    flock_is = AS_USUAL;
}

static void a_shared_lock_keeps_out_only_an_exclusive_one(void **unused) {
    (void)unused;
    SCOPED_FILE_LOCK(first);
    SCOPED_FILE_LOCK(second);
    SCOPED_FILE_LOCK(third);
    assert_int_equal(file_lock_open(&first, AT_FDCWD, "file", O_RDWR, 0, LOCK_SHARED), LOCK_FAILED);
    assert_int_equal(errno, ENOENT);
    write_text("file", "");
    assert_int_equal(file_lock_open(&first, AT_FDCWD, "file", O_RDONLY, 0, LOCK_SHARED),
                     LOCK_TAKEN);
    assert_int_equal(file_lock_open(&second, AT_FDCWD, "file", O_RDONLY, 0, LOCK_SHARED),
                     LOCK_TAKEN);
    file_lock_close(&first);
    assert_int_equal(file_lock_open(&third, AT_FDCWD, "file", O_RDWR, 0, LOCK_EXCLUSIVE),
                     LOCK_BUSY);
}

static pid_t start_child(void) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
    }
    return child;
}

static void await_success(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void await_close(const int pipe_ends[2]) {
    close(pipe_ends[1]);
    assert_int_equal(read(pipe_ends[0], &(char){0}, 1), 0);
    close(pipe_ends[0]);
}

static void a_worker_does_not_keep_the_lock_of_a_killed_writer(void **unused) {
    (void)unused;
    SCOPED(run, run);
    int started[2], may_end[2];
    assert_int_equal(pipe(started) | pipe(may_end), 0);
    pid_t writer = start_child();
    if (writer == 0) {
        OK(open_run(&run));
        assert_non_null(tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error));
        if (start_child() == 0) {
            close(started[1]);
            await_close(may_end);
            _exit(0);
        }
        (void)raise(SIGKILL);
    }
    assert_int_equal(waitpid(writer, NULL, 0), writer);
    await_close(started);
    OK(open_run(&run));
    assert_non_null(tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error));
    await_close(may_end);
}

static void a_worker_neither_writes_nor_unlocks(void **unused) {
    (void)unused;
    SCOPED(run, run);
    SCOPED(run, second);
    OK(open_run(&run));
    tnio_trajectory *rows = tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error);
    append_step(rows, 1);
    pid_t worker = start_child();
    if (worker == 0) {
        FAILS(tnio_trajectory_flush(rows, &error), TNIO_ERR_BUSY, "another writer");
        FAILS(try_save(run, 1), TNIO_ERR_BUSY, "another writer");
        tnio_run_free(run);
        _exit(0);
    }
    await_success(worker);
    FAILS(open_run(&second), TNIO_ERR_BUSY, "another writer");
    save_step(run, 1);
    assert_steps("run", "1", false);
}

/* As a program does that goes into the background. */
static void a_child_carries_on_only_where_its_parent_left_off(void **unused) {
    (void)unused;
    for (uint64_t is_behind = 0; is_behind < 2; is_behind++) {
        SCOPED(run, run);
        int has_left[2];
        OK(open_run(&run));
        tnio_trajectory *rows = tnio_run_trajectory(run, STEP_COLUMNS, NULL, &error);
        assert_int_equal(pipe(has_left), 0);
        pid_t child = start_child();
        if (child == 0) {
            await_close(has_left);
            append_step(rows, 1 + 2 * is_behind);
            assert_int_equal(try_save(run, 1 + 2 * is_behind), is_behind ? TNIO_ERR_BUSY : TNIO_OK);
            _exit(0);
        }
        if (is_behind) {
            append_step(rows, 2);
            save_step(run, 2);
        }
        tnio_run_free(TAKE(run));
        await_close(has_left);
        await_success(child);
    }
    assert_steps("run", "1 2", false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(one_writer_whatever_flock_does),
        TEST(a_writer_of_release_0_1_is_kept_out_and_keeps_us_out),
        TEST(a_shared_lock_keeps_out_only_an_exclusive_one),
        TEST(a_worker_does_not_keep_the_lock_of_a_killed_writer),
        TEST(a_worker_neither_writes_nor_unlocks),
        TEST(a_child_carries_on_only_where_its_parent_left_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
