/* Loads OpenBLAS, but only if it has room. It maps a buffer for each thread, from the moment that
 * it is loaded, and retries forever if `ulimit -v` forbids that. So the plugin must not link it. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "modules/mps/lapack/rival.h"
#include "modules/mps/matrix.h"

/* In MiB. The code is that of OpenBLAS, LAPACKE and the Fortran runtime. */
enum { BUFFER_SIZE = 129, CODE_SIZE = 64, MIB = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const kernels *loaded;

/* As OpenBLAS counts them. */
static int64_t count_threads(void) {
    static const char *const names[] = {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS",
                                        "OMP_NUM_THREADS"};
    cpu_set_t allowed;
    int64_t most = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : sysconf(_SC_NPROCESSORS_CONF);
    for (int64_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = getenv(names[i]);
        int64_t wanted = text ? strtol(text, NULL, 10) : 0;
        if (wanted > 0) {
            return min_i64(wanted, most);
        }
    }
    return most;
}

static tnio_status check_room(tnio_error **err) {
    pthread_attr_t defaults;
    size_t stack = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &stack);
    pthread_attr_destroy(&defaults);
    size_t threads = (size_t)count_threads();
    /* Newer releases map one buffer more. */
    size_t size = (CODE_SIZE + (threads + 1) * BUFFER_SIZE) * MIB + (threads - 1) * stack;
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) {
        return FAIL(
            err, TNIO_ERR_MEMORY,
            "OpenBLAS needs %zu MiB of address space, and cannot have it; raise `ulimit -v`%s",
            size / MIB, threads > 1 ? ", or set OPENBLAS_NUM_THREADS=1" : "");
    }
    munmap(room, size);
    return TNIO_OK;
}

static tnio_status open_library(tnio_error **err) {
    Dl_info plugin;
    SCOPED_BUFFER(path);
    TRY(check_room(err));
    const char *slash = dladdr(&lock, &plugin) ? strrchr(plugin.dli_fname, '/') : NULL;
    if (!slash) {
        return FAIL(err, TNIO_ERR_PLUGIN, "the plugin lapack cannot tell its own path");
    }
    TRY_MEMORY(buffer_printf(&path, "%.*s/../%s", (int)(slash - plugin.dli_fname), plugin.dli_fname,
                             KERNELS_LIBRARY),
               err);
    void *library = NULL;
    TRY(open_apart(path.data, &library, err));
    const kernels *found = dlsym(library, KERNELS_SYMBOL);
    if (!found) {
        return FAIL(err, TNIO_ERR_PLUGIN, "%s has no kernels", buffer_text(&path));
    }
    TRY(found->claim_buffers(err));
    loaded = found;
    return TNIO_OK;
}

static tnio_status load(const kernels **out, tnio_error **err) {
    lock_mutex(&lock);
    tnio_status status = loaded ? TNIO_OK : open_library(err);
    *out = loaded;
    unlock_mutex(&lock);
    return status;
}

const kernel_source lapack_kernels = {.struct_size = sizeof lapack_kernels,
                                      .interface = KERNELS_INTERFACE,
                                      .id = KERNELS_ID,
                                      .summary = "BLAS and LAPACK for the module mps",
                                      .load = load};
