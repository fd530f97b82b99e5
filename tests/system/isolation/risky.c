/* A format that misbehaves as its file, "RISKY STAGE HOW", tells it to. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "support/fail.h"
#include "support/members.h"
#include "support/scoped.h"
#include "support/text.h"

static void misbehave(const char *how) {
    static bool is_poisoned;
    if (same_text(how, "crash") || (is_poisoned && !how)) {
        (void)fputs("nobody must see this\n", stderr);
        (void)raise(SIGSEGV);
    }
    if (same_text(how, "exit")) {
        exit(0); // NOLINT(concurrency-mt-unsafe)
    }
    if (same_text(how, "kill")) {
        (void)raise(SIGKILL);
    }
    is_poisoned |= same_text(how, "poison");
    for (volatile bool loops = same_text(how, "loop"); loops;) {
    }
}

/* Static, so that it outlives the open. NULL if the order is for another stage. */
static const char *order_for(tnio_input *input, const char *stage) {
    static const char *const orders[] = {"crash", "exit", "kill", "poison", "loop", "fail", NULL};
    char text[32] = {0};
    tnio_input_read(input, 6, text, tnio_input_size(input) - 6, NULL);
    const char *const *order = orders;
    while (*order && !(strstr(text, stage) && strstr(text, *order))) {
        order++;
    }
    return *order;
}

static void release_probed(void *input) {
    tnio_input_free(input);
}

static int32_t probe(tnio_job *job, tnio_input *input) {
    tnio_job_keep(job, tnio_input_retain(input), release_probed);
    misbehave(order_for(input, "probe"));
    return TNIO_PROBE_SURE;
}

static tnio_status read_numbers(void *how, const tnio_tensor *tensor, int64_t offset, int64_t size,
                                void *data, tnio_error **err) {
    (void)tensor, (void)offset;
    misbehave(how ? how : "nothing");
    memset(data, 0, (size_t)size);
    return same_text(how, "fail") ? tnio_error_set_errno(err, ESTALE, "cannot read") : TNIO_OK;
}

static tnio_status locate(void *how, const tnio_tensor *tensor, tnio_value *location,
                          tnio_error **err) {
    (void)tensor, (void)location, (void)err;
    misbehave(how ? how : "nothing");
    return TNIO_OK;
}

static tnio_status add_scalar(tnio_job *job, tnio_document *document, const char *path,
                              const tnio_reader *reader, const char *how, tnio_error **err) {
    SCOPED(symmetry, symmetry);
    SCOPED(tensor, tensor);
    tnio_symmetry_new(tnio_job_context(job), NULL, 0, NULL, &symmetry, err);
    tnio_tensor_new(symmetry, "f64", TNIO_ROW_MAJOR, 0, NULL, NULL, &tensor, err);
    tnio_tensor_set_reader(tensor, reader, (void *)how, err);
    return tnio_document_add_tensor(document, path, tensor, err);
}

/* Tells its process in a note, which comes before any trouble. */
static tnio_status open_risky(tnio_job *job, tnio_input *input, tnio_document *document,
                              tnio_error **err) {
    static const tnio_reader reader = {.struct_size = sizeof reader, .read = read_numbers};
    static const tnio_reader slow = {.struct_size = sizeof slow,
                                     .flags = TNIO_READER_LOCATES_SLOWLY,
                                     .read = read_numbers,
                                     .locate = locate};
    TRY(job_note(job, err, "read by %d, %s", getpid(),
                 tnio_job_kept(job, release_probed) == input ? "as probed" : "afresh"));
    misbehave(order_for(input, "open"));
    if (!order_for(input, "locate")) {
        return add_scalar(job, document, "/a", &reader, order_for(input, "read"), err);
    }
    TRY(add_scalar(job, document, "/a", &slow, NULL, err));
    TRY(add_scalar(job, document, "/b", &slow, NULL, err));
    return add_scalar(job, document, "/c", &slow, order_for(input, "locate"), err);
}

static tnio_status save_risky(tnio_job *job, const tnio_document *document, tnio_output *output,
                              tnio_error **err) {
    (void)document;
    int32_t fd = -1;
    TRY(tnio_output_path(output, &(const char *){NULL}, &fd, err));
    if (write(fd, "half", 4) != 4) {
        return TNIO_ERR_IO;
    }
    misbehave(tnio_job_option(job, "beside"));
    clock_t end = clock() + 2 * CLOCKS_PER_SEC;
    while (same_text(tnio_job_option(job, "beside"), "work") && clock() < end) {
        TRY(tnio_job_advance(job, 0, err));
    }
    return TNIO_OK;
}

static const tnio_option beside = {
    sizeof beside, TNIO_ON_SAVE | TNIO_KEEPS_TARGET, "beside", "text", NULL, "what to do"};

static const tnio_format risky = {.struct_size = sizeof risky,
                                  .flags = TNIO_FORMAT_MAY_CRASH,
                                  .interface = TNIO_FORMAT_INTERFACE,
                                  .id = "risky",
                                  .signatures = (const char *const[]){"0:5249534b59", NULL},
                                  .options = (const tnio_option *const[]){&beside, NULL},
                                  .probe = probe,
                                  .open = open_risky,
                                  .save = save_risky};

TNIO_LINKED_PLUGIN(risky, "1", &risky)
