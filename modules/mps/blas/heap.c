/* Under RTLD_DEEPBIND this library and those that it brings find these before libc's. They lead
 * back to the program's allocator, which may be another: memory must be freed where it came from.
 * Otherwise nothing calls them. */
#include <dlfcn.h>
#include <stddef.h>
#include <tnio/tnio.h>

static void *of_program(const char *name) {
    return dlsym(dlopen(NULL, RTLD_LAZY), name);
}

/* Each looks its target up at first use, since other libraries' constructors run before ours. */
#define FORWARD(type, name, parameters, arguments)                                                 \
    TNIO_API type forward_##name parameters __asm__(#name);                                        \
    type forward_##name parameters {                                                               \
        static void *_Atomic target;                                                               \
        if (!target) {                                                                             \
            target = of_program(#name);                                                            \
        }                                                                                          \
        return ((type(*) parameters)target)arguments;                                              \
    }

FORWARD(void *, malloc, (size_t size), (size))
FORWARD(void *, calloc, (size_t count, size_t size), (count, size))
FORWARD(void *, realloc, (void *old, size_t size), (old, size))
FORWARD(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
FORWARD(void *, memalign, (size_t alignment, size_t size), (alignment, size))
FORWARD(int, posix_memalign, (void **out, size_t alignment, size_t size), (out, alignment, size))
FORWARD(void, free, (void *memory), (memory))
