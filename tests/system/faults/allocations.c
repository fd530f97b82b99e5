#include "tests/system/faults/allocations.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_FRAMES = 12 };

static atomic_bool is_failing;
static atomic_int_fast64_t countdown;
static bool is_lasting;
static pthread_t failing_thread;
static atomic_int refusal;
static atomic_int_fast64_t refused;

void fail_allocation(int64_t skipped, bool lasts) {
    backtrace(&(void *){NULL}, 1); /* Its first call allocates. */
    countdown = skipped;
    is_lasting = lasts;
    failing_thread = pthread_self();
    is_failing = true;
}

bool stop_failing_allocations(void) {
    is_failing = false;
    return countdown < 0;
}

int64_t refuse_file_mappings(int number) {
    refusal = number;
    return atomic_exchange(&refused, 0);
}

typedef struct search {
    uintptr_t address;
    const char *name;
} search;

static int holds_address(struct dl_phdr_info *library, size_t size, void *state) {
    (void)size;
    search *self = state;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            self->address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            self->name = library->dlpi_name;
            return 1;
        }
    }
    return 0;
}

/* dladdr would also search the symbols, which is slow. */
static const char *library_of(void *address) {
    search found = {(uintptr_t)address, ""};
    dl_iterate_phdr(holds_address, &found);
    return found.name;
}

static bool is_spared(void *caller) {
    static const char *const spared[] = {"/libfyaml", "/libhdf5", "/libarrow", "/libparquet",
                                         "/libstdc++"};
    const char *name = library_of(caller);
    /* A library's own thread may start at any time, and the loader ends the process if there is no
     * memory for its thread-local data. */
    if (strstr(name, "/ld-") && !pthread_equal(pthread_self(), failing_thread)) {
        return true;
    }
    if (strstr(name, "/libc.so")) {
        /* It allocates for whoever called it. This program's name is empty. */
        void *frames[MAX_FRAMES];
        int count = backtrace(frames, MAX_FRAMES);
        for (int i = 0;
             i < count && (!*name || strstr(name, "/libc.so") || strstr(name, "/libasan")); i++) {
            name = library_of(frames[i]);
        }
        /* AddressSanitizer ends the process if it has no memory to start a thread. */
        if (strstr(name, "/libc.so") && !pthread_equal(pthread_self(), failing_thread)) {
            return true;
        }
    }
    for (size_t i = 0; i < sizeof spared / sizeof *spared; i++) {
        if (strstr(name, spared[i])) {
            return true;
        }
    }
    return false;
}

static bool takes_its_turn(void *caller) {
    int64_t left = is_spared(caller) ? 1 : countdown--;
    bool fails = left == 0 || (left < 0 && is_lasting);
    errno = fails ? ENOMEM : errno;
    return fails;
}

/* dlsym allocates, so the real functions are reached by their second names. */
#ifdef __SANITIZE_ADDRESS__
#define REAL(name) "__interceptor_" #name
#else
#define REAL(name) "__libc_" #name
#endif

#define FAILS_NOW() (is_failing && takes_its_turn(__builtin_return_address(0)))

/* These run before a sanitizer is ready. */
#define REPLACE(name, parameters)                                                                  \
    __attribute__((                                                                                \
        visibility("default"),                                                                     \
        no_sanitize("address", "undefined"))) void *replaced_##name parameters __asm__(#name);     \
    void *replaced_##name parameters

void *real_malloc(size_t size) __asm__(REAL(malloc));
void *real_calloc(size_t count, size_t size) __asm__(REAL(calloc));
void *real_realloc(void *old, size_t size) __asm__(REAL(realloc));
void *real_memalign(size_t alignment, size_t size) __asm__(REAL(memalign));

REPLACE(malloc, (size_t size)) {
    return FAILS_NOW() ? NULL : real_malloc(size);
}

REPLACE(calloc, (size_t count, size_t size)) {
    return FAILS_NOW() ? NULL : real_calloc(count, size);
}

REPLACE(realloc, (void *old, size_t size)) {
    return FAILS_NOW() ? NULL : real_realloc(old, size);
}

REPLACE(aligned_alloc, (size_t alignment, size_t size)) {
    return FAILS_NOW() ? NULL : real_memalign(alignment, size);
}

static void *copy_text(const char *text, size_t length) {
    char *copy = real_calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

REPLACE(strdup, (const char *text)) {
    return FAILS_NOW() ? NULL : copy_text(text, strlen(text));
}

REPLACE(strndup, (const char *text, size_t most)) {
    return FAILS_NOW() ? NULL : copy_text(text, strnlen(text, most));
}

REPLACE(mmap64, (void *at, size_t size, int protection, int flags, int fd, off_t offset)) {
    void *(*real)(void *, size_t, int, int, int, off_t) = dlsym(RTLD_NEXT, "mmap64");
    if (fd >= 0 && refusal) {
        refused++;
        errno = refusal;
        return MAP_FAILED;
    }
    return FAILS_NOW() ? MAP_FAILED : real(at, size, protection, flags, fd, offset);
}

/* The loader's memory is no leak, but LeakSanitizer knows it by the caller, which is now this file.
 * libhdf5 loses some when it cannot read an object. */
__attribute__((visibility("default"))) const char *
leaks_of_others(void) __asm__("__lsan_default_suppressions");
const char *leaks_of_others(void) {
    return "leak:_dl_map_object_deps\nleak:libhdf5\n";
}
