#include "modules/mps/lapack/rival.h"

#include <dlfcn.h>
#include <link.h>

#include "modules/mps/matrix.h"

/* A program that links BLAS statically has only the routines that it uses. So these are the ones
 * that the kernels call, and those that LAPACK calls for them and a program is likely to have. */
static void *find_rival(void) {
    static const char *const routines[] = {
        "dgemm",  "zgemm",  "xerbla", "lsame",  "ilaenv", "daxpy",  "zaxpy",  "dsyrk",  "ddot",
        "zdotc",  "dnrm2",  "dznrm2", "dscal",  "zscal",  "zdscal", "dcopy",  "zcopy",  "dswap",
        "zswap",  "drot",   "zdrot",  "idamax", "dgemv",  "zgemv",  "dger",   "zgerc",  "dtrmm",
        "ztrmm",  "dtrmv",  "ztrmv",  "dgeqrf", "zgeqrf", "dorgqr", "zungqr", "dgesdd", "zgesdd",
        "dgesvd", "zgesvd", "dlacpy", "zlacpy", "dlaset", "zlaset", "dlange", "zlange"};
    static const char *const spellings[][2] = {{"", "_"}, {"cblas_", ""}, {"LAPACKE_", "_work"}};
    for (int64_t i = 0; i < COUNT_OF(routines); i++) {
        for (int64_t k = 0; k < COUNT_OF(spellings); k++) {
            char name[32];
            (void)snprintf(name, sizeof name, "%s%s%s", spellings[k][0], routines[i],
                           spellings[k][1]);
            void *found = dlsym(RTLD_DEFAULT, name);
            if (found) {
                return found;
            }
        }
    }
    return NULL;
}

/* Every OpenBLAS exports these internal symbols, even one that renames the routines as NumPy's
 * does. Two copies that share them crash. */
static const char *const internals[] = {"gotoblas", "blas_memory_alloc"};

/* An OpenBLAS whose names come first for the loader. It may be ours. */
static void *find_copy(void) {
    for (int64_t i = 0; i < COUNT_OF(internals); i++) {
        void *found = dlsym(RTLD_DEFAULT, internals[i]);
        if (found) {
            return found;
        }
    }
    return NULL;
}

static const char *file_of(const void *address) {
    Dl_info info;
    void *found = NULL;
    return dladdr1(address, &info, &found, RTLD_DL_LINKMAP) ? ((struct link_map *)found)->l_name
                                                            : "";
}

/* Calls ddot with a length that is positive at one width of integers, and negative at the other. */
static bool has_32_bits(void *dot_product) {
    const int32_t length[2] = {HOST_IS_LITTLE_ENDIAN, HOST_IS_LITTLE_ENDIAN ? -1 : 1};
    const int64_t step = 1;
    const double one = 1;
    double (*ddot)(const void *, const double *, const void *, const double *, const void *) = NULL;
    *(void **)&ddot = dot_product;
    return (ddot(length, &one, &step, &one, &step) != 0) == HOST_IS_LITTLE_ENDIAN;
}

static bool program_has_32_bits(void) {
    void *dot_product = dlsym(RTLD_DEFAULT, "ddot_");
    return dot_product && has_32_bits(dot_product);
}

/* A copy with the usual names takes all our calls, so it does not mix with ours. */
static bool has_usual_names(const void *copy) {
    void *library = dlopen(file_of(copy), RTLD_LAZY | RTLD_NOLOAD);
    if (!library) {
        return false;
    }
    bool has_them = dlsym(library, "ddot_") != NULL;
    dlclose(library);
    return has_them;
}

static int stop_at_either(struct dl_phdr_info *info, size_t size, void *pair) {
    (void)size;
    const char *const *files = pair;
    return info->dlpi_name == files[0] ? 1 : -(info->dlpi_name == files[1]);
}

static bool was_loaded_before(const void *first, const void *second) {
    const char *files[] = {file_of(first), file_of(second)};
    return files[0] != files[1] && dl_iterate_phdr(stop_at_either, (void *)files) > 0;
}

/* Whether the program loaded our BLAS itself after the rival, so that its calls go to the rival. */
static bool is_bound_to(const void *rival, void *library) {
    static const char *const names[] = {"cblas_dgemm", "dgesdd_", "LAPACKE_dgesdd_work"};
    const void *own = dlsym(library, KERNELS_SYMBOL);
    for (int64_t i = 0; i < COUNT_OF(names); i++) {
        const void *used = dlsym(library, names[i]);
        if (was_loaded_before(rival, used) && was_loaded_before(used, own)) {
            return true;
        }
    }
    return false;
}

/* Finds another OpenBLAS to whose internal symbols ours is bound already. */
static const void *find_mixed_copy(void *library) {
    for (int64_t i = 0; i < COUNT_OF(internals); i++) {
        const void *theirs = dlsym(RTLD_DEFAULT, internals[i]);
        const void *ours = dlsym(library, internals[i]);
        if (theirs && ours && theirs != ours && is_bound_to(theirs, library)) {
            return theirs;
        }
    }
    return NULL;
}

static tnio_status refuse(const void *rival, const char *fault, const char *reason,
                          tnio_error **err) {
    const char *file = file_of(rival);
    return FAIL(err, TNIO_ERR_PLUGIN, "the BLAS in %s %s, and %s", *file ? file : "this program",
                fault, reason);
}

/* Copies are checked before widths, since even a dot product may crash in a mixed OpenBLAS. */
tnio_status open_apart(const char *path, void **library, tnio_error **err) {
    static const char wide[] = "does not have the 32-bit integers (LP64) that tnio needs";
    static const char second[] = "is a second copy of OpenBLAS";
    static const char forbidden[] = "a sanitizer forbids keeping the two apart";
    static const char mixed[] = "this program has mixed it with tnio's; load only one of them";
    void *rival = find_rival();
    void *copy = find_copy();
    bool is_sanitized = dlsym(RTLD_DEFAULT, "__interceptor_dlopen") != NULL;
    if (is_sanitized && copy && !has_usual_names(copy)) {
        return refuse(copy, second, forbidden, err);
    }
    if (is_sanitized && rival && !program_has_32_bits()) {
        return refuse(rival, wide, forbidden, err);
    }
    bool is_deep = (rival || copy) && !is_sanitized;
    *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE | (is_deep ? RTLD_DEEPBIND : 0));
    if (!*library) {
        return FAIL(err, TNIO_ERR_PLUGIN, "BLAS and LAPACK cannot be loaded: %s", dlerror());
    }
    const void *mixed_copy = is_deep ? find_mixed_copy(*library) : NULL;
    if (mixed_copy) {
        return refuse(mixed_copy, second, mixed, err);
    }
    if (rival && is_bound_to(rival, *library) && !program_has_32_bits()) {
        return refuse(rival, wide, mixed, err);
    }
    void *dot_product = dlsym(*library, "ddot_");
    if (dot_product && !has_32_bits(dot_product)) {
        return refuse(dot_product, wide, "it takes the place of tnio's, whose name it has", err);
    }
    return TNIO_OK;
}
