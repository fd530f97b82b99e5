/* Variables that release what they hold when they leave scope, so that a function can return at
 * its first failure:
 *     SCOPED(tensor, site);          a tnio_tensor *, starting as NULL
 *     SCOPED_ARRAY(int64_t, keys);   anything from malloc or released by tnio_free
 *     *out = TAKE(site);             hands it on instead */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tnio/format.h>

#include "support/system/forks.h"

#define DEFINE_SCOPED(type)                                                                        \
    static inline void scoped_##type(tnio_##type **variable) {                                     \
        tnio_##type##_free(*variable);                                                             \
    }
DEFINE_SCOPED(error)
DEFINE_SCOPED(value)
DEFINE_SCOPED(context)
DEFINE_SCOPED(options)
DEFINE_SCOPED(symmetry)
DEFINE_SCOPED(coupler)
DEFINE_SCOPED(basis)
DEFINE_SCOPED(leg)
DEFINE_SCOPED(tensor)
DEFINE_SCOPED(chain)
DEFINE_SCOPED(network)
DEFINE_SCOPED(document)
DEFINE_SCOPED(input)
DEFINE_SCOPED(output)
DEFINE_SCOPED(job)

static inline void *take_pointer(void *variable) {
    void *held = NULL;
    void *none = NULL;
    memcpy(&held, variable, sizeof held);
    memcpy(variable, &none, sizeof none);
    return held;
}

static inline void scoped_array(void *variable) {
    free(take_pointer(variable));
}

#define SCOPED(type, name) __attribute__((cleanup(scoped_##type))) tnio_##type *name = NULL
#define SCOPED_ARRAY(type, name) __attribute__((cleanup(scoped_array))) type *name = NULL
#define TAKE(variable) ((__typeof__(variable))take_pointer(&(variable)))

static inline pthread_mutex_t *lock_mutex(pthread_mutex_t *mutex) {
    hold_forks();
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock_mutex(pthread_mutex_t *mutex) {
    pthread_mutex_unlock(mutex);
    allow_forks();
}

static inline void scoped_unlock(pthread_mutex_t **mutex) {
    unlock_mutex(*mutex);
}

/* A fork by another thread waits for the end of the scope. */
#define SCOPED_LOCK(mutex)                                                                         \
    __attribute__((cleanup(scoped_unlock), unused)) pthread_mutex_t *held_lock = lock_mutex(mutex)

/* The legs of a tensor under construction, in a zeroed array that owns them. */
typedef struct leg_list {
    tnio_leg **items;
    int64_t count;
} leg_list;

static inline tnio_leg **leg_list_allocate(leg_list *self, int64_t count) {
    self->items = calloc((size_t)count + 1, sizeof(tnio_leg *));
    self->count = self->items ? count : 0;
    return self->items;
}

static inline void leg_list_clear(leg_list *self) {
    for (int64_t i = 0; i < self->count; i++) {
        tnio_leg_free(self->items[i]);
    }
    free(self->items);
    *self = (leg_list){0};
}

#define SCOPED_LEGS(name) __attribute__((cleanup(leg_list_clear))) leg_list name = {0}

/* The same for the factors of a symmetry. */
typedef struct symmetry_list {
    tnio_symmetry **items;
    int64_t count;
} symmetry_list;

static inline tnio_symmetry **symmetry_list_allocate(symmetry_list *self, int64_t count) {
    self->items = calloc((size_t)count + 1, sizeof(tnio_symmetry *));
    self->count = self->items ? count : 0;
    return self->items;
}

static inline void symmetry_list_clear(symmetry_list *self) {
    for (int64_t i = 0; i < self->count; i++) {
        tnio_symmetry_free(self->items[i]);
    }
    free(self->items);
}

#define SCOPED_SYMMETRIES(name)                                                                    \
    __attribute__((cleanup(symmetry_list_clear))) symmetry_list name = {0}
