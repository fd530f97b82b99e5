/* The first lines of a public function. A wrong argument gives TNIO_ERR_ARGUMENT, with a message
 * that says what is wrong with it. */
#pragma once

#include "support/checked.h"
#include "support/fail.h"
#include "support/scoped.h"

/* `names` lists those of the pointers, with commas between. */
tnio_status fail_null(const char *function, const char *names, int64_t index, tnio_error **err);

static inline tnio_status check_pointers(const char *function, const char *names, int64_t count,
                                         const void *const *pointers, tnio_error **err) {
    for (int64_t i = 0; i < count; i++) {
        if (!pointers[i]) {
            fail_null(function, names, i, err);
            return TNIO_ERR_ARGUMENT;
        }
    }
    return TNIO_OK;
}

/* Fails, and names the argument, if one is NULL. */
#define CHECK_POINTERS(err, ...)                                                                   \
    check_pointers(__func__, #__VA_ARGS__, COUNT_OF(((const void *[]){__VA_ARGS__})),              \
                   (const void *[]){__VA_ARGS__}, err)

/* Passes on an earlier error, and refuses NULL for the other arguments. It makes `err` non-NULL,
 * which everything below the public functions relies on. */
#define ENTER(err, ...)                                                                            \
    SCOPED(error, unwanted_error);                                                                 \
    (err) = (err) ? (err) : &unwanted_error;                                                       \
    TRY(tnio_error_status(*(err)));                                                                \
    TRY(CHECK_POINTERS(err, __VA_ARGS__))

/* The same for a function that returns a pointer through `out`, which it clears first. */
#define ENTER_OUT(err, out, ...)                                                                   \
    if (out) {                                                                                     \
        *(out) = NULL;                                                                             \
    }                                                                                              \
    ENTER(err, out, ##__VA_ARGS__)

/* Returns from the calling function, with a printf-style message, unless `condition` holds. */
#define REQUIRE(condition, err, ...)                                                               \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return FAIL(err, TNIO_ERR_ARGUMENT, __VA_ARGS__);                                      \
        }                                                                                          \
    } while (0)

/* Sets an output that may be NULL. */
#define GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

/* In these, `name` is the argument's. */
static inline tnio_status check_count(const char *name, int64_t count, tnio_error **err) {
    REQUIRE(count >= 0, err, "`%s` is %" PRId64 ", and cannot be negative", name, count);
    return TNIO_OK;
}

/* Only an empty array may be NULL. */
static inline tnio_status check_array(const char *name, const void *array, int64_t count,
                                      tnio_error **err) {
    REQUIRE(count >= 0, err, "`%s` is given the negative length %" PRId64, name, count);
    REQUIRE(array || count == 0, err, "`%s` is NULL, but needs the length %" PRId64, name, count);
    return TNIO_OK;
}

/* For constants that are numbered from 0. */
static inline tnio_status check_constant(const char *name, int32_t value, int32_t last,
                                         tnio_error **err) {
    REQUIRE(value >= 0 && value <= last, err, "%d is not a valid value of `%s`", value, name);
    return TNIO_OK;
}

static inline tnio_status check_file_name(const char *path, tnio_error **err) {
    REQUIRE(*path, err, "the path is empty");
    return TNIO_OK;
}

static inline tnio_status check_site(const tnio_chain *chain, int64_t index, tnio_error **err) {
    REQUIRE(tnio_chain_site(chain, index), err,
            "there is no site %" PRId64 " in a chain of %" PRId64, index,
            tnio_chain_num_sites(chain));
    return TNIO_OK;
}

/* Whether a struct that a plugin made is large enough to have `member`. */
#define HAS_MEMBER(pointer, type, member)                                                          \
    ((pointer)->struct_size >= offsetof(type, member) + sizeof(void *))
