/* The callbacks of the sector kinds that Python classes define (python/tnio/_kinds.py).
 *
 * They are not ctypes' callbacks, since a Ctrl-C on entering one of those is printed and lost, and
 * leaves its result undefined. Each puts a question to Python, and keeps the answer for good. So
 * only a new question takes the GIL. All that there is to know of a label is asked when it is
 * validated or comes out of a fusion, and the callbacks that cannot fail only look that up. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <tnio/plugin.h>
#include <unistd.h>

#include "support/checked.h"

#define EXPORT __attribute__((visibility("default")))

/* Functions of Python's stable ABI, which the package fills in. */
EXPORT struct {
    int (*is_initialized)(void);
    void *(*this_thread)(void);
    int (*take_gil)(void);
    void (*release_gil)(int state);
    int (*disable_gc)(void);
    int (*enable_gc)(void);
    void *(*bytes)(const char *data, ssize_t size);
    int (*bytes_data)(void *bytes, char **data, ssize_t *size);
    void *(*call)(void *callable, const char *format, ...);
    void (*fetch)(void **type, void **value, void **traceback);
    void (*normalize)(void **type, void **value, void **traceback);
    int (*set_traceback)(void *exception, void *traceback);
    void (*clear_error)(void);
    void (*release)(void *object);
    void *record; /* a builtin, which takes a failed thread's id and its exception */
} tnio_python;

/* ---- Questions and answers ------------------------------------------------------------------- */

/* python/tnio/_answers.py has the same topics, and makes the answers. */
enum { KIND, LABEL, FUSE, PARSE, COEFFICIENTS, WEIGHTS, GAUGE, EXAMPLES };
enum { ANSWERED, REFUSED, FAILED };

/* A node of a tree that only grows, and so needs no lock. Hashes choose the branches. */
typedef struct memo {
    _Atomic(struct memo *) branches[4];
    size_t question_size, answer_size;
    int64_t *answer; /* its status, and then numbers or a reason; it lies behind the question */
    int64_t question[];
} memo;

typedef struct kind {
    void *answer; /* the Python function */
    int64_t num_params;
    _Atomic(memo *) memos;
} kind;

typedef struct kind_facts {
    int64_t width;
    int64_t charges; /* the address of a list of tnio_charge that ends with NULL */
    int64_t unit[];
} kind_facts;

typedef struct label_facts {
    double dimension;
    int64_t parity, sort_key_size;
    int64_t rest[]; /* the dual, the sort key and the text */
} label_facts;

/* Until the package has taken a thread's failure, that thread runs no more Python. A thread-local
 * variable would end the process if there were no memory for it. */
static pthread_key_t failure_key;
static const char NO_MEMORY[] = "out of memory";

static void free_failure(void *reason) {
    if (reason != NO_MEMORY) {
        free(reason);
    }
}

/* The package calls it once, before all else. Gives 0, or an errno. */
EXPORT int32_t tnio_python_start(void);
int32_t tnio_python_start(void) {
    return pthread_key_create(&failure_key, free_failure);
}

/* This thread's, or NULL. */
static char *failure(void) {
    return pthread_getspecific(failure_key);
}

/* Takes `reason` over. */
static void set_failure(const char *reason) {
    char *earlier = failure();
    bool is_set = pthread_setspecific(failure_key, reason) == 0;
    free_failure(is_set ? earlier : (char *)reason);
}

static const char *failure_reason(void) {
    return failure() ? failure() : NO_MEMORY;
}

static void fail(const char *cause) {
    size_t size = sizeof TNIO_PLUGIN_FAULT + strlen(cause);
    char *reason = malloc(size);
    if (reason) {
        (void)snprintf(reason, size, TNIO_PLUGIN_FAULT "%s", cause);
    }
    set_failure(reason ? reason : NO_MEMORY);
}

/* As a tnio_progress_fn it keeps a save from committing, even if the core passed over the cause. */
EXPORT int32_t tnio_python_has_failed(void *user, int64_t done, int64_t total);
int32_t tnio_python_has_failed(void *user, int64_t done, int64_t total) {
    (void)user, (void)done, (void)total;
    return failure() != NULL;
}

/* Gives whether this thread had failed. */
EXPORT int32_t tnio_python_take_failure(void);
int32_t tnio_python_take_failure(void) {
    bool has_failed = failure() != NULL;
    set_failure(NULL);
    return has_failed;
}

static void record_exception(void) {
    void *type = NULL;
    void *value = NULL;
    void *traceback = NULL;
    tnio_python.fetch(&type, &value, &traceback);
    tnio_python.normalize(&type, &value, &traceback);
    if (traceback) {
        tnio_python.set_traceback(value, traceback);
    }
    fail("it was interrupted");
    tnio_python.release(tnio_python.call(tnio_python.record, "((lsO))", syscall(SYS_gettid),
                                         failure_reason(), value));
    tnio_python.clear_error();
    tnio_python.release(type);
    tnio_python.release(value);
    tnio_python.release(traceback);
}

/* NULL after a failure. It needs the GIL. */
static memo *call_python(const kind *self, const int64_t *question, size_t size) {
    void *asked = tnio_python.bytes((const char *)question, (ssize_t)size);
    void *given = asked ? tnio_python.call(self->answer, "(O)", asked) : NULL;
    char *answer = NULL;
    ssize_t length = 0;
    memo *made = NULL;
    if (!given || tnio_python.bytes_data(given, &answer, &length) != 0) {
        record_exception();
    } else if ((made = calloc(1, sizeof *made + size + (size_t)length + 1))) {
        made->question_size = size;
        made->answer_size = (size_t)length;
        made->answer = made->question + size / sizeof *question;
        memcpy(made->question, question, size);
        memcpy(made->answer, answer, made->answer_size);
    } else {
        set_failure(NO_MEMORY);
    }
    tnio_python.release(asked);
    tnio_python.release(given);
    return made;
}

static memo *ask_python(const kind *self, const int64_t *question, size_t size) {
    bool is_foreign = !tnio_python.this_thread();
    if (is_foreign && !tnio_python.is_initialized()) {
        fail("Python has ended");
        return NULL;
    }
    int gil = tnio_python.take_gil();
    /* A collection here might finalise the very run whose thread this is. */
    bool collects = is_foreign && tnio_python.disable_gc();
    memo *made = call_python(self, question, size);
    if (collects) {
        tnio_python.enable_gc();
    }
    tnio_python.release_gil(gil);
    if (made && made->answer[0] == FAILED) {
        fail((const char *)(made->answer + 1));
        free(made);
        return NULL;
    }
    return made;
}

static const memo *recall(kind *self, const int64_t *question, size_t size) {
    uint64_t hash = 0;
    for (size_t i = 0; i < size / sizeof *question; i++) {
        hash = (hash ^ (uint64_t)question[i]) * 0x9e3779b97f4a7c15U + 1;
        hash ^= hash >> 32;
    }
    memo *fresh = NULL;
    for (_Atomic(memo *) *slot = &self->memos;; hash >>= 2) {
        memo *found = *slot;
        if (!found) {
            fresh = fresh || failure() ? fresh : ask_python(self, question, size);
            if (!fresh || atomic_compare_exchange_strong(slot, &found, fresh)) {
                return fresh;
            }
        }
        if (found->question_size == size && memcmp(found->question, question, size) == 0) {
            free(fresh);
            return found;
        }
        slot = &found->branches[hash % 4];
    }
}

typedef struct answer {
    const char *reason; /* why there is none */
    const void *data;
    size_t size;
} answer;

enum { MOST_PARAMS = 64, MOST_WORDS = 3 * TNIO_MAX_LABEL_WIDTH + 1 };

/* The question is the topic, the parameters and `count` further words. */
static answer ask(const int64_t *params, int64_t topic, const int64_t *words, int64_t count) {
    kind *self = tnio_sector_kind_state(params);
    int64_t question[1 + MOST_PARAMS + MOST_WORDS];
    question[0] = topic;
    memcpy(question + 1, params, (size_t)self->num_params * sizeof *params);
    memcpy(question + 1 + self->num_params, words, (size_t)count * sizeof *words);
    const memo *found =
        recall(self, question, (size_t)(1 + self->num_params + count) * sizeof *words);
    if (!found || found->answer[0] == REFUSED) {
        return (answer){.reason = found ? (const char *)(found->answer + 1) : failure_reason()};
    }
    return (answer){.data = found->answer + 1, .size = found->answer_size - sizeof(int64_t)};
}

/* ---- The sector kind ------------------------------------------------------------------------- */

static const char *configure(const int64_t *params, int64_t *width) {
    answer facts = ask(params, KIND, params, 0);
    *width = facts.data ? ((const kind_facts *)facts.data)->width : 1;
    return facts.reason;
}

/* No other callback comes before `configure` has succeeded. */
static const kind_facts *facts_of_kind(const int64_t *params) {
    static const kind_facts nothing;
    const kind_facts *facts = ask(params, KIND, params, 0).data;
    return facts ? facts : &nothing;
}

static size_t label_size(const int64_t *params) {
    return (size_t)facts_of_kind(params)->width * sizeof *params;
}

static const char *validate(const int64_t *params, const int64_t *label) {
    int64_t width = facts_of_kind(params)->width;
    answer facts = ask(params, LABEL, label, width);
    return facts.data ? ask(params, LABEL, ((const label_facts *)facts.data)->rest, width).reason
                      : facts.reason;
}

/* Only a label that another registration of the kind has validated can be new here. If it has no
 * facts, the failure ends the call. */
static const label_facts *facts_of(const int64_t *params, const int64_t *label) {
    static const int64_t nothing[sizeof(label_facts) + TNIO_MAX_LABEL_WIDTH];
    answer facts = ask(params, LABEL, label, facts_of_kind(params)->width);
    if (facts.reason && !failure()) {
        fail("it was given a label that it refuses");
    }
    return facts.data ? facts.data : nothing;
}

static void unit(const int64_t *params, int64_t *out) {
    memcpy(out, facts_of_kind(params)->unit, label_size(params));
}

static void dual(const int64_t *params, const int64_t *label, int64_t *out) {
    memcpy(out, facts_of(params, label)->rest, label_size(params));
}

static double dimension(const int64_t *params, const int64_t *label) {
    return facts_of(params, label)->dimension;
}

static int32_t parity(const int64_t *params, const int64_t *label) {
    return (int32_t)facts_of(params, label)->parity;
}

/* As Python orders the tuples (sort key, label). */
static int32_t compare(const int64_t *params, const int64_t *a, const int64_t *b) {
    int64_t width = facts_of_kind(params)->width;
    const label_facts *first = facts_of(params, a);
    const label_facts *second = facts_of(params, b);
    int64_t common =
        first->sort_key_size < second->sort_key_size ? first->sort_key_size : second->sort_key_size;
    int32_t order = compare_integers(first->rest + width, second->rest + width, common);
    order = order ? order : compare_integers(&first->sort_key_size, &second->sort_key_size, 1);
    return order ? order : compare_integers(a, b, width);
}

static int64_t print(const int64_t *params, const int64_t *label, char *text, int64_t capacity) {
    const label_facts *facts = facts_of(params, label);
    const int64_t *own = facts->rest + facts_of_kind(params)->width + facts->sort_key_size;
    return snprintf(text, (size_t)capacity, "%s", (const char *)own);
}

static const char *parse(const int64_t *params, const char *text, int64_t *out) {
    int64_t words[MOST_WORDS] = {0};
    size_t length = strlen(text);
    if (length >= sizeof words) {
        return "it is too long";
    }
    memcpy(words, text, length + 1);
    answer label = ask(params, PARSE, words, (int64_t)(length / sizeof *words) + 1);
    if (label.data) {
        memcpy(out, label.data, label.size);
    }
    return label.reason;
}

static const char *default_gauge(const int64_t *params, const char **out) {
    answer text = ask(params, GAUGE, params, 0);
    *out = text.data;
    return text.reason;
}

static const int64_t *example(const int64_t *params, int64_t index) {
    answer rows = ask(params, EXAMPLES, params, 0);
    size_t at = (size_t)index * label_size(params);
    return at < rows.size ? (const int64_t *)rows.data + at / sizeof *params : NULL;
}

/* Asks about the labels that are given, and `copy` after them. */
static answer ask_about(const int64_t *params, int64_t topic, const int64_t *const labels[3],
                        int64_t copy) {
    int64_t width = facts_of_kind(params)->width;
    int64_t words[MOST_WORDS];
    int64_t count = 0;
    for (int i = 0; i < 3 && labels[i]; i++, count += width) {
        memcpy(words + count, labels[i], (size_t)width * sizeof *words);
    }
    words[count] = copy;
    return ask(params, topic, words, count + 1);
}

static const char *fuse(const int64_t *params, const int64_t *a, const int64_t *b,
                        tnio_outcome_fn emit, void *sink) {
    int64_t width = facts_of_kind(params)->width;
    answer rows = ask_about(params, FUSE, (const int64_t *[3]){a, b}, 0);
    for (size_t at = 0; at < rows.size / sizeof *a; at += (size_t)width + 1) {
        const int64_t *row = (const int64_t *)rows.data + at;
        const char *reason = validate(params, row);
        if (reason || emit(sink, row, row[width])) {
            return reason;
        }
    }
    return rows.reason;
}

static const char *add(const int64_t *params, const int64_t *a, const int64_t *b, int64_t *out) {
    answer sum = ask_about(params, FUSE, (const int64_t *[3]){a, b}, 0);
    if (!sum.data) {
        return sum.reason;
    }
    memcpy(out, sum.data, label_size(params));
    return validate(params, out);
}

/* ---- Its coupling data ----------------------------------------------------------------------- */

static const char *coefficients(const int64_t *params, const int64_t *a, const int64_t *b,
                                const int64_t *c, int64_t copy, tnio_coefficient_fn emit,
                                void *sink) {
    answer list = ask_about(params, COEFFICIENTS, (const int64_t *[3]){a, b, c}, copy);
    const tnio_coefficient *items = list.data;
    for (size_t i = 0; i < list.size / sizeof *items; i++) {
        if (emit(sink, &items[i])) {
            break;
        }
    }
    return list.reason;
}

static const tnio_charge *charge(const int64_t *params, int64_t index) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const tnio_charge *const *list = (const void *)(intptr_t)facts_of_kind(params)->charges;
    while (*list && index-- > 0) {
        list++;
    }
    return *list;
}

static const char *weights(const int64_t *params, const int64_t *label, int64_t *out) {
    answer table = ask_about(params, WEIGHTS, (const int64_t *[3]){label}, 0);
    if (table.size) {
        memcpy(out, table.data, table.size);
    }
    return table.reason;
}

/* The package copies these, fills in their heads, and clears what a class lacks. */
EXPORT const tnio_sector_kind tnio_python_kind = {.struct_size = sizeof(tnio_sector_kind),
                                                  .interface = TNIO_SECTOR_INTERFACE,
                                                  .dual = dual,
                                                  .add = add,
                                                  .fuse = fuse,
                                                  .configure = configure,
                                                  .validate = validate,
                                                  .unit = unit,
                                                  .compare = compare,
                                                  .dimension = dimension,
                                                  .parity = parity,
                                                  .print = print,
                                                  .parse = parse,
                                                  .default_gauge = default_gauge,
                                                  .example = example};
EXPORT const tnio_coupling tnio_python_coupling = {.struct_size = sizeof(tnio_coupling),
                                                   .interface = TNIO_COUPLING_INTERFACE,
                                                   .coefficients = coefficients,
                                                   .charge = charge,
                                                   .weights = weights};
