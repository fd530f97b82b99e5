/* Inside the helper: answers requests until the program is gone. */
#include <time.h>
#include <unistd.h>

#include "core/bytes/output.h"
#include "core/operations/isolation/here.h"
#include "core/operations/isolation/process.h"
#include "core/operations/isolation/request.h"
#include "support/private.h"

typedef struct kept_file {
    int64_t number;
    tnio_document *document;
    tnio_tensor **tensors;
    int64_t count;

    /* In their place, between the probes and the open of one job. */
    tnio_input *input;
    keepsake kept;
} kept_file;

static channel link_up = {.socket = HELPER_SOCKET, .is_helpers = true};
static buffer kept_files;

/* A failure to reach the program ends this process, so such errors need no handling. */
#define UNSEEN (&(tnio_error *){NULL})

static void send_note(void *job, const char *text) {
    message head = {MESSAGE_NOTE, (int64_t)strlen(text),
                    .first = ((const tnio_job *)job)->first_loss != NULL};
    channel_send(&link_up, head, text, -1, UNSEEN);
}

/* Whoever reports progress is not stuck in a library, so its time starts afresh. */
static int32_t send_progress(void *unused, int64_t done, int64_t total) {
    (void)unused;
    allow_seconds(link_up.seconds);
    return channel_send(&link_up, (message){MESSAGE_PROGRESS, .first = done, .second = total}, NULL,
                        -1, UNSEEN);
}

/* ---- Files that stay open -------------------------------------------------------------------- */

static kept_file *find_file(int64_t number) {
    kept_file *files = kept_files.data;
    for (int64_t i = BUFFER_COUNT(&kept_files, kept_file); i-- > 0;) {
        if (files[i].number == number) {
            return &files[i];
        }
    }
    return NULL;
}

static const tnio_tensor *find_tensor(const message *head) {
    const kept_file *file = find_file(head->file);
    return file && in_range(head->first, file->count) ? file->tensors[head->first] : NULL;
}

static void forget(int64_t number) {
    kept_file *file = find_file(number);
    if (file) {
        if (file->kept.release) {
            file->kept.release(file->kept.state);
        }
        tnio_input_free(file->input);
        tnio_document_free(file->document);
        tnio_free((void *)file->tensors);
        *file = ((kept_file *)kept_files.data)[BUFFER_COUNT(&kept_files, kept_file) - 1];
        buffer_truncate(&kept_files, kept_files.size - (int64_t)sizeof *file);
    }
}

/* Null if there is none. Whatever went wrong will show when the numbers are read. */
static void put_location(buffer *out, const tnio_tensor *tensor) {
    const tnio_reader *reader = tensor ? tensor->numbers.reader : NULL;
    SCOPED(value, location);
    SCOPED(error, failure);
    bool is_located = reader && HAS_MEMBER(reader, tnio_reader, locate) && reader->locate &&
                      tnio_value_new(&location, &failure) == TNIO_OK &&
                      reader->locate(tensor->numbers.state, tensor, location, &failure) == TNIO_OK;
    wire_put_int(out, failure != NULL);
    wire_put_value(out, is_located ? location : NULL);
}

/* The program has tensors to read meanwhile, but must not run out of them. */
static void put_locations(buffer *out, message batch) {
    enum { ENOUGH_CLOCKS = CLOCKS_PER_SEC / 50 };
    clock_t start = clock();
    do {
        put_location(out, find_tensor(&batch));
        batch.first++;
    } while (--batch.second > 0 && clock() - start < ENOUGH_CLOCKS);
}

static tnio_status open_file(tnio_job *job, tnio_input *input, int64_t number, buffer *answer,
                             tnio_error **err) {
    SCOPED(document, document);
    SCOPED_ARRAY(tnio_tensor *, tensors);
    int64_t count = 0;
    TRY(open_here(job, input, &document, err));
    TRY(remote_put_document(answer, document, err));
    TRY(tnio_document_list_tensors(document, &tensors, &count, err));
    for (int64_t i = 0; i < count; i++) {
        int64_t habit = remote_habit(tensors[i]);
        wire_put_int(answer, habit);
        put_location(answer, habit & TNIO_READER_LOCATES_SLOWLY ? NULL : tensors[i]);
    }
    kept_file kept = {.number = number, .document = document, .tensors = tensors, .count = count};
    TRY_MEMORY(!answer->failed && buffer_try_append(&kept_files, &kept, sizeof kept), err);
    document = NULL;
    tensors = NULL;
    return TNIO_OK;
}

/* ---- Saving ---------------------------------------------------------------------------------- */

static tnio_status read_from_program(void *state, const tnio_tensor *tensor, int64_t offset,
                                     int64_t size, void *data, tnio_error **err) {
    (void)tensor;
    const remote_tensor *self = state;
    message read = {MESSAGE_READ, .first = self->index, .second = offset, .third = size};
    return remote_read(&link_up, read, data, err);
}

/* Answers whether it has saved, which it cannot without all the plugins that the program has. */
static tnio_status save_file(tnio_job *job, wire *in, int fd, buffer *answer, tnio_error **err) {
    SCOPED(document, document);
    SCOPED(output, output);
    const char *path = wire_take_text(in);
    const char *target = wire_take_text(in);
    /* It is empty for a new file. */
    if (*target && access(target, F_OK) != 0) {
        return FAIL_ERRNO(err, "the helper cannot find the existing file");
    }
    TRY(remote_take_document(in, job->ctx, &document, err));
    int64_t index = 0;
    for (tensor_walk at = {.document = document}; walk_next(&at); index++) {
        /* There is one socket to the program. */
        int64_t habit = wire_take_int(in) & ~TNIO_READER_THREADED;
        if (wire_take_int(in) && !tnio_tensor_has_plugins(at.tensor)) {
            wire_put_int(answer, false);
            return TNIO_OK;
        }
        remote_tensor *source = malloc(sizeof *source);
        TRY_MEMORY(source, err);
        *source = (remote_tensor){.read = read_from_program, .index = index};
        TRY(remote_attach(at.tensor, source, habit, free, err));
    }
    TRY(output_borrow(job, fd, path, target, &output, err));
    wire_put_int(answer, true);
    return tnio_error_set(err, job->format->save(job, document, output, err), NULL);
}

/* ---- Requests -------------------------------------------------------------------------------- */

static tnio_status list_file(tnio_job *job, tnio_input *input, buffer *answer, tnio_error **err) {
    SCOPED(value, names);
    TRY(tnio_value_new(&names, err));
    TRY(tnio_error_set(err, job->format->list_members(job, input, names, err), NULL));
    wire_put_value(answer, names);
    return TNIO_OK;
}

/* Gives the job the input and the state that its earlier probes had, if this helper ran them. */
static tnio_status resume(tnio_job *job, int64_t probed, wire *in, int fd, tnio_input **input,
                          tnio_error **err) {
    kept_file *file = find_file(probed);
    if (!file) {
        return request_take_input(in, fd, input, err);
    }
    *input = TAKE(file->input);
    job->kept = file->kept;
    file->kept = (keepsake){0};
    forget(probed);
    return TNIO_OK;
}

static tnio_status suspend(tnio_job *job, int64_t probed, tnio_input **input, tnio_error **err) {
    kept_file file = {.number = probed, .input = *input, .kept = job->kept};
    TRY_MEMORY(buffer_try_append(&kept_files, &file, sizeof file), err);
    *input = NULL;
    job->kept = (keepsake){0};
    return TNIO_OK;
}

static tnio_status run_job(const message *head, const buffer *bytes, int fd, buffer *answer,
                           tnio_error **err) {
    tnio_options reporting = {.on_note = send_note, .on_progress = send_progress};
    SCOPED_JOB(job, NULL, &reporting, 0);
    SCOPED(input, input);
    reporting.note_user = &job;
    wire in = {.bytes = bytes};
    if (fd < 0) {
        return fail_errno(err, EMFILE, "cannot open");
    }
    TRY(request_take_job(&in, &job, err));
    if (head->kind == MESSAGE_SAVE) {
        return save_file(&job, &in, fd, answer, err);
    }
    TRY(resume(&job, head->first, &in, fd, &input, err));
    if (head->kind == MESSAGE_OPEN) {
        return open_file(&job, input, head->file, answer, err);
    }
    if (head->kind == MESSAGE_LIST) {
        return list_file(&job, input, answer, err);
    }
    int32_t confidence = 0;
    TRY(probe_here(&job, job.format, input, &confidence, err));
    wire_put_int(answer, confidence);
    return suspend(&job, head->first, &input, err);
}

static void serve_request(buffer *piece) {
    message head;
    int fd = -1;
    SCOPED_BUFFER(bytes);
    SCOPED_BUFFER(answer);
    SCOPED(error, fault);
    allow_seconds(0);
    channel_receive_head(&link_up, &head, &fd, UNSEEN);
    channel_receive_buffer(&link_up, head.size, &bytes, UNSEEN);
    link_up.seconds = head.kind == MESSAGE_FORGET ? link_up.seconds : head.seconds;
    allow_seconds(link_up.seconds);
    if (head.kind == MESSAGE_FORGET) {
        forget(head.file);
        buffer_clear(piece);
        return;
    }
    if (head.kind == MESSAGE_READ) {
        remote_serve_read(&link_up, find_tensor(&head), &head, piece, UNSEEN);
        return;
    }
    if (head.kind == MESSAGE_LOCATE) {
        put_locations(&answer, head);
    } else {
        run_job(&head, &bytes, fd, &answer, &fault);
    }
    if (fd >= 0) {
        close(fd);
    }
    remote_answer(&link_up, &fault, &answer, UNSEEN);
}

void tnio_private_helper_main(int32_t argc, char **argv) {
    if (!become_helper(argc, argv)) {
        return;
    }
    for (buffer piece = {0};;) {
        serve_request(&piece);
    }
}
