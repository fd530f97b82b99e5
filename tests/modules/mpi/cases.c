/* Runs under mpiexec, in a directory that the ranks share. The first failed check aborts the job.
 *     mpi_cases            every case that fits the number of ranks
 *     mpi_cases resume N   checks that the run "run" is at step N (0: new), and adds a step
 *     mpi_cases die RANK   that rank is killed while it saves state.tnio
 *     mpi_cases die-in-run RANK */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/modules/mpi/shares.h"
#include "tests/support/failing_calls.h"
#include "tests/support/networks.h"
#include "tests/support/rich.h"

#define WORLD MPI_COMM_WORLD
#define LAST (num_ranks - 1)

/* Rank 0 does this while the others wait. */
#define ON_FIRST(statement)                                                                        \
    do {                                                                                           \
        MPI_Barrier(WORLD);                                                                        \
        if (rank == 0) {                                                                           \
            statement;                                                                             \
        }                                                                                          \
        MPI_Barrier(WORLD);                                                                        \
    } while (0)

#define ALL_FAIL(call, status, text) check_all_fail(call, status, text, __LINE__)

static void check_all_fail(tnio_status status, tnio_status expected, const char *text, int line) {
    char mine[1024] = "";
    char first[sizeof mine];
    stop_failing_calls();
    (void)snprintf(mine, sizeof mine, "%d %d %s", status, tnio_error_errno(error),
                   tnio_error_message(error));
    memcpy(first, mine, sizeof mine);
    MPI_Bcast(first, sizeof first, MPI_BYTE, 0, WORLD);
    assert_string_equal(mine, first);
    check_fails(status, expected, text, __FILE__, line);
}

static tnio_document *long_state(uint64_t seed) {
    return sample_document((sample){.kind = TNIO_MPS, .sites = 8, .max_dim = 150, .seed = seed});
}

static tnio_document *ring(uint64_t seed) {
    return sample_document((sample){.kind = TNIO_NETWORK, .sites = 8, .max_dim = 9, .seed = seed});
}

static tnio_status save(const share *mine, const char *path, const tnio_options *options) {
    return tnio_mpi_save(WORLD, mine->document, mine->count, mine->owned, path, options, &error);
}

static void check_every_dealing(tnio_document *whole, const tnio_options *options) {
    ON_FIRST(OK(tnio_save(whole, "serial.tnio", options, &error)));
    for (int way = 0; way < 2 * NUM_DEALINGS; way++) {
        SCOPED_SHARE(mine);
        mine = deal(whole, (dealing)(way / 2), way % 2);
        OK(save(&mine, "together.tnio", options));
        assert_same_files("serial.tnio", "together.tnio");
        ON_FIRST(assert_int_equal(unlink("together.tnio"), 0));
    }
    tnio_document_free(whole);
}

/* Their order in a document is not that of strcmp. The tensors differ only in their numbers. */
static tnio_document *awkward_paths(void) {
    static const char *const paths[] = {"/psi/a",   "/psi-old", "/psi.old", "/psi 2",
                                        "/psi/a+b", "/psi0",    "/é"};
    tnio_document *document = NULL;
    OK(tnio_document_new(context, &document, &error));
    for (uint64_t i = 0, seed = 1; i < COUNT_OF(paths); i++) {
        SCOPED(tensor, tensor);
        tensor = sample_tensor((sample){0});
        fill_tensor(tensor, &seed, false);
        OK(tnio_document_add_tensor(document, paths[i], tensor, &error));
    }
    return document;
}

static void saves_the_serial_bytes(void) {
    static const char *const symmetries[] = {"U1", "SU2", "trivial", "(U1 x Z2) x fZ2"};
    const tnio_options *quickly = OPTIONS("sync=false");
    for (int i = 0; i < 2 * COUNT_OF(symmetries); i++) {
        check_every_dealing(sample_document((sample){.symmetry = symmetries[i / 2],
                                                     .scalar = i % 3 ? "c128" : "f32",
                                                     .kind = i % 2 ? TNIO_MPO : TNIO_MPS,
                                                     .sites = 1 + i,
                                                     .seed = (uint64_t)i,
                                                     .raw_bits = true}),
                            quickly);
    }
    check_every_dealing(rich_document(), quickly);
    check_every_dealing(rich_networks(), quickly);
    tnio_document *huge = sample_document((sample){.kind = TNIO_MPS});
    OK(tnio_chain_set_scaled_prefactor(tnio_document_chain_at(huge, 0), 3, 1, 5000, &error));
    check_every_dealing(huge, quickly);
    check_every_dealing(long_state(1), OPTIONS("sync=false", "chunk_size=4096"));
    check_every_dealing(awkward_paths(), quickly);
    tnio_document *empty = NULL;
    OK(tnio_document_new(context, &empty, &error));
    check_every_dealing(empty, NULL);
}

static void takes_any_path(void) {
    SCOPED(document, whole);
    SCOPED_SHARE(mine);
    char deep[700];
    whole = state_of(1);
    mine = deal(whole, IN_RUNS, false);
    (void)snprintf(deep, sizeof deep, "%0250d", 1);
    ON_FIRST(assert_int_equal(mkdir(deep, 0777), 0));
    (void)snprintf(deep, sizeof deep, "%0250d/%0240d.tnio", 1, 2);
    const char *const paths[] = {"12:30 state.tnio", "nfs:state", deep};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        SCOPED(document, opened);
        OK(save(&mine, paths[i], NULL));
        OK(tnio_mpi_open(WORLD, context, paths[i], NULL, &opened, &error));
        assert_same_documents(whole, opened);
    }
}

static void loads_any_sites_of_any_file(void) {
    static const char *const names[] = {"any.tnio", "any.npz", "any.h5"};
    SCOPED(document, whole);
    whole = long_state(2);
    for (int i = 0; i < COUNT_OF(names); i++) {
        SCOPED(document, opened);
        ON_FIRST(OK(tnio_save(whole, names[i], NULL, &error)));
        OK(tnio_mpi_open(WORLD, context, names[i], NULL, &opened, &error));
        const tnio_chain *chain = tnio_document_chain_at(opened, 0);
        tnio_tensor *wanted[] = {tnio_chain_site(chain, 3), tnio_chain_site(chain, 7 - rank)};
        OK(tnio_mpi_load(WORLD, rank == 1 ? 0 : 2, wanted, NULL, &error));
        assert_same_documents(whole, opened);
    }
}

static void reads_the_manifest_once(void) {
    SCOPED(document, whole);
    SCOPED(document, opened);
    SCOPED_ARRAY(char, text);
    enum { LENGTH = 2 << 20 };
    whole = state_of(1);
    text = allocate_array(LENGTH + 1, 1);
    memset(text, 'x', LENGTH);
    OK(put_text(tnio_document_attributes(whole), "text", text, &error));
    ON_FIRST(OK(tnio_save(whole, "wordy.tnio", NULL, &error)));
    int64_t before = bytes_read();
    OK(tnio_mpi_open(WORLD, context, "wordy.tnio", NULL, &opened, &error));
    assert_int_equal((bytes_read() - before + LENGTH / 2) / LENGTH, rank == 0);
    assert_same_documents(whole, opened);
}

static void shares_failures_to_load(void) {
    SCOPED(document, whole);
    SCOPED(document, opened);
    whole = long_state(3);
    ALL_FAIL(tnio_mpi_open(WORLD, context, "absent", NULL, &opened, &error), TNIO_ERR_NOT_FOUND,
             "absent: cannot open");
    ALL_FAIL(tnio_mpi_open(WORLD, context, ".", NULL, &opened, &error), TNIO_ERR_UNSUPPORTED,
             "regular file");
    ON_FIRST(OK(tnio_save(whole, "bad.tnio", NULL, &error)); flip_bit("bad.tnio", 100));
    ALL_FAIL(tnio_mpi_open(WORLD, context, "bad.tnio", NULL, &opened, &error), TNIO_ERR_CHECKSUM,
             "bad.tnio");
    ON_FIRST(flip_bit("bad.tnio", 100); flip_bit("bad.tnio", -20));
    ALL_FAIL(tnio_mpi_open(WORLD, context, "bad.tnio", rank == LAST ? OPTIONS("colour=red") : NULL,
                           &opened, &error),
             TNIO_ERR_OPTION, "colour");
    assert_null(opened);

    OK(tnio_mpi_open(WORLD, context, "bad.tnio", NULL, &opened, &error));
    tnio_tensor *site = tnio_chain_site(tnio_document_chain_at(opened, 0), rank == LAST ? 7 : rank);
    ALL_FAIL(tnio_mpi_load(WORLD, 1, &site, NULL, &error), TNIO_ERR_CHECKSUM, "site 7");
    site = tnio_chain_site(tnio_document_chain_at(opened, 0), 5);
    fail_call(rank == LAST ? CALL_READ : NO_CALL, 0, EIO, true);
    ALL_FAIL(tnio_mpi_load(WORLD, 1, &site, NULL, &error), TNIO_ERR_IO, "Input/output error");
    site = tnio_chain_site(tnio_document_chain_at(opened, 0), 6);
    ON_FIRST(assert_int_equal(truncate("bad.tnio", 5000), 0));
    ALL_FAIL(tnio_mpi_load(WORLD, rank == LAST, &site, NULL, &error), TNIO_ERR_TRUNCATED,
             "truncated");
}

/* Each of these cases fails to replace kept/state.tnio, and must leave nothing else there. */
#define TARGET "kept/state.tnio"
#define SAVE_FAILS(mine, options, status, text)                                                    \
    do {                                                                                           \
        ALL_FAIL(save(mine, TARGET, options), status, text);                                       \
        assert_same_files(TARGET, "old.tnio");                                                     \
        assert_int_equal(count_entries("kept"), 1);                                                \
        MPI_Barrier(WORLD);                                                                        \
    } while (0)

static void write_old_file(void) {
    SCOPED(document, old);
    old = state_of(9);
    assert_int_equal(mkdir("kept", 0777), 0);
    tnio_save(old, TARGET, NULL, &error);
    OK(tnio_save(old, "old.tnio", NULL, &error));
}

static int32_t cancel(void *user, int64_t done, int64_t total) {
    (void)user, (void)total;
    return done > 0;
}

static void shares_failures_to_write(void) {
    SCOPED(document, whole);
    SCOPED_SHARE(mine);
    whole = long_state(4);
    mine = deal(whole, IN_RUNS, false);
    for (int victim = 0; victim < num_ranks; victim++) {
        fail_call(rank == victim ? CALL_WRITE : NO_CALL, 0, ENOSPC, true);
        SAVE_FAILS(&mine, NULL, TNIO_ERR_IO, "No space left on device");
        fail_call(rank == victim ? CALL_SYNC : NO_CALL, 0, EIO, true);
        SAVE_FAILS(&mine, NULL, TNIO_ERR_IO, "Input/output error");
        tnio_options *options = OPTIONS("sync=true");
        tnio_options_on_progress(options, rank == victim ? cancel : NULL, NULL);
        SAVE_FAILS(&mine, options, TNIO_ERR_CANCELLED, TARGET);
    }
    fail_call(CALL_RESERVE, 0, EDQUOT, true);
    SAVE_FAILS(&mine, NULL, TNIO_ERR_IO, "quota");
    fail_call(CALL_RENAME, 0, EIO, true);
    SAVE_FAILS(&mine, NULL, TNIO_ERR_IO, "cannot rename");

    struct rlimit unlimited;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &unlimited), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, rank == LAST
                                                 ? &(struct rlimit){1 << 16, unlimited.rlim_max}
                                                 : &unlimited),
                     0);
    SAVE_FAILS(&mine, NULL, TNIO_ERR_IO, "File too large");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &unlimited), 0);

    SAVE_FAILS(&mine, OPTIONS("format=npz"), TNIO_ERR_UNSUPPORTED,
               "npz cannot have several writers");
    SAVE_FAILS(&mine, OPTIONS("scalar=f32"), TNIO_ERR_UNSUPPORTED, "reshape");
    /* Every rank also reads HDF5, through a helper of its own. */
    SCOPED(document, group);
    ON_FIRST(OK(tnio_save(whole, "shared.h5", OPTIONS("group=/kept"), &error)));
    ALL_FAIL(save(&mine, "shared.h5", OPTIONS("format=cbor")), TNIO_ERR_LOSSY, "/kept");
    OK(tnio_load(context, "shared.h5", NULL, &group, &error));
    assert_same_documents(whole, group);
    ALL_FAIL(save(&mine, "/dev/null", NULL), TNIO_ERR_UNSUPPORTED, "regular file");
    ALL_FAIL(save(&mine, "absent/state.tnio", NULL), TNIO_ERR_NOT_FOUND, "absent/state.tnio");
    tnio_error_set(&error, rank == LAST ? TNIO_ERR_OVERFLOW : TNIO_OK, "the solver diverged");
    SAVE_FAILS(&mine, NULL, TNIO_ERR_OVERFLOW, "the solver diverged");
    tnio_error_set(&error, rank == LAST ? TNIO_ERR_LIMIT : TNIO_OK, "out of time");
    ALL_FAIL(tnio_mpi_agree(WORLD, &error), TNIO_ERR_LIMIT, "out of time");

    ON_FIRST(OK(tnio_save(whole, "serial.tnio", NULL, &error)));
    fail_call(CALL_WRITE, 0, SHORT_COUNT, true);
    OK(save(&mine, "short.tnio", NULL));
    assert_true(stop_failing_calls());
    assert_same_files("serial.tnio", "short.tnio");
}

static void refuses_wrong_ownership(void) {
    SCOPED(document, whole);
    whole = long_state(5);
    const tnio_chain *chain = tnio_document_chain_at(whole, 0);
    for (int knows_all = 0; knows_all < 2; knows_all++) {
        SCOPED_SHARE(mine);
        mine = deal(whole, IN_RUNS, knows_all);
        mine.count -= rank == LAST;
        SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, "no rank owns site 7 of /");
        mine.count = 0;
        SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, "no rank owns site 0 of /");
    }
    SCOPED_SHARE(mine);
    SCOPED(tensor, stranger);
    mine = deal(whole, IN_RUNS, false);
    OK(tnio_mpi_skip_sites(tnio_document_chain_at(mine.document, 0), 1, &error));
    SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, "no rank owns site 8 of /");
    OK(tnio_chain_set_exponents(tnio_document_chain_at(mine.document, 0), 8, rank == LAST, 0,
                                &error));
    SAVE_FAILS(&mine, NULL, TNIO_ERR_ARGUMENT, "site 8 of / is a stand-in");
    FAILS(tnio_save(mine.document, "alone.tnio", NULL, &error), TNIO_ERR_ARGUMENT,
          "not been given");
    share_clear(&mine);
    mine = deal(whole, IN_RUNS, true);
    stranger = sample_tensor((sample){0});
    mine.owned[mine.count] = stranger;
    mine.count += rank == LAST;
    SAVE_FAILS(&mine, NULL, TNIO_ERR_ARGUMENT, "not in the document");
    if (num_ranks > 1) {
        mine.owned[mine.count - 1] =
            rank == LAST ? tnio_chain_site(chain, 0) : mine.owned[mine.count - 1];
        SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, "both own site 0 of /");
    }
}

static void check_disagreement(tnio_document *whole, bool knows_all, const char *text) {
    SCOPED_SHARE(mine);
    mine = deal(whole, IN_RUNS, knows_all);
    SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, text);
    tnio_document_free(whole);
}

static void refuses_disagreement(void) {
    bool is_odd = rank == LAST;
    check_disagreement(long_state(is_odd ? 6 : 7), true, "is not as on rank");
    check_disagreement(long_state(is_odd ? 6 : 7), false, "does not fit site");
    check_disagreement(sample_document((sample){.kind = TNIO_MPS, .sites = is_odd ? 9 : 8}), false,
                       "has 9 sites here and 8 on rank 0");
    check_disagreement(
        sample_document((sample){.kind = TNIO_MPS, .symmetry = is_odd ? "Z2" : "U1"}), false,
        "differ in symmetry.id");
    tnio_document *whole = state_of(1);
    OK(tnio_chain_set_prefactor(tnio_document_chain_at(whole, 0), is_odd ? 2 : 3, 0, &error));
    check_disagreement(whole, false, "the chain / is not as on rank 0: they differ in prefactor");
    whole = state_of(1);
    OK(tnio_chain_set_scaled_prefactor(tnio_document_chain_at(whole, 0), 1, 0, 5000 + is_odd,
                                       &error));
    check_disagreement(whole, false, "they differ in !prefactor_exponent");
    whole = state_of(1);
    OK(put_int(tnio_document_attributes(whole), "sweep", is_odd, &error));
    check_disagreement(whole, true, "differ in attributes.sweep");

    SCOPED_SHARE(mine);
    whole = state_of(1);
    mine = deal(whole, IN_RUNS, false);
    tnio_document_free(whole);
    SAVE_FAILS(&mine, is_odd ? OPTIONS("chunk_size=4096") : NULL, TNIO_ERR_MISMATCH, "options");
    ALL_FAIL(save(&mine, is_odd ? "a.tnio" : "b.tnio", NULL), TNIO_ERR_MISMATCH, "the path");
}

static void refuses_wrong_networks(void) {
    bool is_odd = rank == LAST;
    SCOPED(document, whole);
    SCOPED_SHARE(mine);
    whole = ring(1);
    mine = deal(whole, ALL_TO_LAST, true);
    mine.count -= is_odd;
    SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, "no rank owns the weights of edge 1 of /");
    mine.count -= is_odd;
    SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, "no rank owns node 7 of /");
    share_clear(&mine);
    mine = deal(whole, IN_RUNS, false);
    OK(tnio_mpi_skip_node(tnio_document_network_at(mine.document, 0), 0, NULL, &error));
    SAVE_FAILS(&mine, NULL, TNIO_ERR_MISMATCH, "no rank owns node 8 of /");
    FAILS(tnio_save(mine.document, "alone.tnio", NULL, &error), TNIO_ERR_ARGUMENT,
          "not been given");
    if (num_ranks == 1) {
        return;
    }
    check_disagreement(ring(is_odd ? 6 : 7), true, "differ in legs[0].dims");
    check_disagreement(ring(is_odd ? 6 : 7), false, "does not fit node \"n");
    tnio_document *other = ring(1);
    OK(tnio_network_add_edge(tnio_document_network_at(other, 0), is_odd ? "a" : "b", &error));
    check_disagreement(other, false, "the network / is not as on rank 0: they differ in edges");
    check_disagreement(is_odd ? ring(1) : long_state(1), false, "no rank owns node 0 of /");
}

static tnio_status save_in_run(tnio_run *run, uint64_t step, const tnio_options *options) {
    SCOPED(document, whole);
    SCOPED(value, progress);
    SCOPED_SHARE(mine);
    whole = long_state(step);
    progress = rank == 0 ? at_step(step) : NULL;
    mine = deal(whole, IN_RUNS, false);
    return tnio_mpi_run_save(WORLD, run, mine.document, mine.count, mine.owned, progress, options,
                             &error);
}

static tnio_run *open_run_at(const char *path, uint64_t step) {
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    SCOPED(document, expected);
    tnio_run *run = NULL;
    config = sample_config(1);
    OK(tnio_mpi_run_open(WORLD, context, path, config, NULL, &run, &progress, &state, &error));
    assert_int_equal(run != NULL, rank == 0);
    assert_int_equal(int_member(progress, "step"), step);
    assert_int_equal(state != NULL, step > 0);
    if (state) {
        expected = long_state(step);
        assert_same_documents(expected, state);
    }
    return run;
}

static void flip_state(const char *checkpoint) {
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/state.tnio", checkpoint);
    flip_bit(path.data, -20);
}

static void writes_checkpoints(void) {
    SCOPED(document, whole);
    SCOPED(document, opened);
    SCOPED(value, config);
    SCOPED(value, other);
    SCOPED(value, progress);
    SCOPED(value, found);
    SCOPED_SHARE(mine);
    whole = long_state(8);
    config = sample_config(1);
    other = sample_config(2);
    progress = at_step(8);
    mine = deal(whole, IN_TURN, false);
    OK(tnio_mpi_checkpoint_save(WORLD, mine.document, mine.count, mine.owned, "point", config,
                                progress, NULL, &error));
    ON_FIRST(OK(tnio_save(whole, "serial.tnio", NULL, &error)));
    assert_same_files("serial.tnio", "point/state.tnio");
    OK(tnio_audit(context, "point", config, NULL, NULL, &error));
    ALL_FAIL(tnio_mpi_checkpoint_save(WORLD, mine.document, mine.count, mine.owned, "point", config,
                                      progress, NULL, &error),
             TNIO_ERR_IO, "replaces nothing");
    ALL_FAIL(
        tnio_mpi_checkpoint_open(WORLD, context, "point", other, NULL, &found, &opened, &error),
        TNIO_ERR_MISMATCH, "point");
    OK(tnio_mpi_checkpoint_open(WORLD, context, "point", config, NULL, rank == LAST ? &found : NULL,
                                &opened, &error));
    assert_int_equal(int_member(found, "step"), rank == LAST ? 8 : 0);
    assert_same_documents(whole, opened);
    tnio_document_free(TAKE(opened));
    ON_FIRST(flip_state("point"));
    ALL_FAIL(tnio_mpi_checkpoint_open(WORLD, context, "point", NULL, NULL, NULL, &opened, &error),
             TNIO_ERR_CHECKSUM, "point/state.tnio");
}

static void resumes_runs(void) {
    SCOPED(run, run);
    SCOPED(value, latest);
    run = open_run_at("resumed", 0);
    OK(save_in_run(run, 1, NULL));
    OK(save_in_run(run, 2, NULL));
    ALL_FAIL(save_in_run(run, 2, NULL), TNIO_ERR_ARGUMENT, "step");
    tnio_options *options = OPTIONS("sync=true");
    tnio_options_on_progress(options, rank == LAST ? cancel : NULL, NULL);
    ALL_FAIL(save_in_run(run, 3, options), TNIO_ERR_CANCELLED, "cannot save the checkpoint");
    assert_int_equal(count_entries("resumed/checkpoints"), 2);
    tnio_run_free(run);
    run = open_run_at("resumed", 2);
    tnio_run_free(run);
    OK(tnio_run_latest(context, "resumed", NULL, NULL, &latest, &error));
    ON_FIRST(flip_state(text_member(latest, "path")));
    run = open_run_at("resumed", 1);
}

static void passes_over_a_state_that_one_rank_finds_not_finite(void) {
    SCOPED(run, run);
    SCOPED(document, whole);
    SCOPED(value, progress);
    SCOPED_SHARE(mine);
    void *numbers = NULL;
    run = open_run_at("spoiled", 0);
    OK(save_in_run(run, 1, NULL));
    whole = long_state(2);
    progress = at_step(2);
    tnio_tensor *site = tnio_chain_site(tnio_document_chain(whole, NULL, &error), 1);
    OK(tnio_tensor_allocate(site, &numbers, &error));
    memset(numbers, 0xff, (size_t)tnio_tensor_size(site));
    mine = deal(whole, ALL_TO_LAST, false);
    OK(tnio_mpi_run_save(WORLD, run, mine.document, mine.count, mine.owned, progress, NULL,
                         &error));
    tnio_run_free(run);
    run = open_run_at("spoiled", 1);
}

static void checkpoints_a_network(void) {
    SCOPED(run, run);
    SCOPED(value, config);
    SCOPED(value, progress);
    SCOPED(document, state);
    SCOPED(document, expected);
    run = open_run_at("rings", 0);
    buffer_truncate(&notes, 0);
    for (uint64_t step = 1; step <= 2; step++) {
        SCOPED(document, whole);
        SCOPED(value, reached);
        SCOPED_SHARE(mine);
        whole = ring(step);
        reached = at_step(step);
        if (step == 2) {
            tnio_tensor *node = tnio_network_node(tnio_document_network_at(whole, 0), 7);
            void *numbers = NULL;
            OK(tnio_tensor_allocate(node, &numbers, &error));
            memset(numbers, 0xff, (size_t)tnio_tensor_size(node));
        }
        mine = deal(whole, IN_TURN, false);
        OK(tnio_mpi_run_save(WORLD, run, mine.document, mine.count, mine.owned, reached,
                             OPTIONS("sync=true"), &error));
    }
    ON_FIRST(assert_contains(buffer_text(&notes), "first in node \"n7\""));
    tnio_run_free(TAKE(run));
    config = sample_config(1);
    expected = ring(1);
    OK(tnio_mpi_run_open(WORLD, context, "rings", config, NULL, &run, &progress, &state, &error));
    tnio_tensor *node = tnio_network_node(tnio_document_network_at(state, 0), rank);
    OK(tnio_mpi_load(WORLD, 1, &node, NULL, &error));
    assert_same_documents(expected, state);
}

static void a_signal_to_any_rank_tells_all(void) {
    SCOPED(run, run);
    int32_t is_due = 1;
    int32_t number = 1;
    run = open_run_at("listening", 0);
    ON_FIRST(OK(tnio_run_save_every(run, 1e9, &error)));
    OK(tnio_run_listen(run, &error));
    OK(tnio_mpi_run_ask(WORLD, run, &is_due, &number, &error));
    assert_false(is_due || number);
    if (rank == num_ranks - 1) {
        (void)raise(SIGUSR1);
    }
    OK(tnio_mpi_run_ask(WORLD, run, &is_due, &number, &error));
    assert_true(is_due && number == SIGUSR1);
}

static int32_t die(void *user, int64_t done, int64_t total) {
    (void)user, (void)total;
    return done > 0 ? raise(SIGKILL) : 0;
}

static void run_command(const char *command, int number) {
    SCOPED(run, run);
    tnio_options *deadly = OPTIONS("sync=true");
    tnio_options_on_progress(deadly, rank == number ? die : NULL, NULL);
    if (strcmp(command, "resume") == 0) {
        run = open_run_at("run", (uint64_t)number);
        OK(save_in_run(run, (uint64_t)number + 1, NULL));
    } else if (strcmp(command, "die-in-run") == 0) {
        run = open_run_at("run", 1);
        OK(save_in_run(run, 2, deadly));
    } else {
        SCOPED(document, whole);
        SCOPED_SHARE(mine);
        whole = long_state(1);
        mine = deal(whole, IN_RUNS, false);
        OK(save(&mine, "state.tnio", deadly));
    }
}

static void run_all_cases(void) {
    ON_FIRST(write_old_file());
    saves_the_serial_bytes();
    takes_any_path();
    loads_any_sites_of_any_file();
    reads_the_manifest_once();
    shares_failures_to_load();
    shares_failures_to_write();
    refuses_wrong_ownership();
    if (num_ranks > 1) {
        refuses_disagreement();
    }
    refuses_wrong_networks();
    writes_checkpoints();
    checkpoints_a_network();
    resumes_runs();
    passes_over_a_state_that_one_rank_finds_not_finite();
    a_signal_to_any_rank_tells_all();
    FAILS(tnio_mpi_agree(MPI_COMM_NULL, &error), TNIO_ERR_ARGUMENT, "null");
}

int main(int argc, char **argv) {
    SCOPED(document, late);
    assert_int_equal(setenv("CMOCKA_TEST_ABORT", "1", 1), 0);
    FAILS(tnio_mpi_agree(WORLD, &error), TNIO_ERR_ARGUMENT, "not initialised");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &num_ranks);
    OK(tnio_context_new(NULL, &context, &error));
    if (argc == 3) {
        run_command(argv[1], (int)strtol(argv[2], NULL, 10));
    } else {
        run_all_cases();
        OK(tnio_mpi_open(WORLD, context, "old.tnio", NULL, &late, &error));
    }
    MPI_Finalize();
    if (late) {
        FAILS(tnio_document_load(late, NULL, &error), TNIO_ERR_ARGUMENT, "after MPI_Finalize");
    }
    tnio_context_free(context);
    return 0;
}
