"""tnio in a program that has its own HDF5, BLAS or allocator."""

import os
import re
import subprocess
from pathlib import Path

import pytest


def aborting(*names):
    return "#include <stdlib.h>\n" + "".join(f"void {name}(void) {{ abort(); }}" for name in names)


def dot_product(integer):
    return f"""double ddot_({integer} *n, double *x, {integer} *dx, double *y, {integer} *dy) {{
        double sum = 0;
        for (long i = 0; i < *n; i++) sum += x[i * *dx] * y[i * *dy];
        return sum;
    }}"""


# Stand-ins that end the program if tnio calls them. Only libhdf5 itself calls H5I_register.
HDF5 = aborting("H5open", "H5Pcreate", "H5Fcreate", "H5I_register") + "long H5T_NATIVE_INT_g;"
HDF5 += "long H5P_CLS_FILE_ACCESS_ID_g;"
WIDE_BLAS = aborting("cblas_dgemm", "cblas_daxpy", "dgemm_", "dgesdd_") + dot_product("long long")
ONE_ROUTINE = aborting("dgeqrf_")
NARROW_BLAS = dot_product("int")
# Like NumPy's, these have no routine under its usual name. A build for one CPU has no `gotoblas`.
ONE_CPU_OPENBLAS = aborting("scipy_dgemm_", "blas_memory_alloc", "exec_blas")
RENAMED_OPENBLAS = ONE_CPU_OPENBLAS + "void *gotoblas; void gotoblas_init(void) { abort(); }"
# Its memory and libc's cannot be freed by the other.
ALLOCATOR = """#include <stdlib.h>
#include <string.h>
static _Alignas(4096) char heap[1 << 28];
static _Atomic size_t used;
void *aligned_alloc(size_t alignment, size_t size) {
    size_t at = ((used += size + alignment + 16) - size) / alignment * alignment;
    memcpy(heap + at - 8, &size, 8);
    return heap + at;
}
void *memalign(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }
int posix_memalign(void **out, size_t to, size_t size) { return !(*out = memalign(to, size)); }
void *malloc(size_t size) { return aligned_alloc(16, size); }
void *calloc(size_t count, size_t size) { return aligned_alloc(16, count * size); }
void free(void *p) { if (p && ((char *)p < heap || (char *)p > heap + sizeof heap)) abort(); }
void *realloc(void *old, size_t size) {
    free(old);
    size_t had = old ? ((size_t *)old)[-1] : 0;
    return memcpy(malloc(size), old, had < size ? had : size);
}
"""
WAYS = ["linked", "static", "preloaded", "global"]


def compile_c(name, source, *flags):
    Path(f"{name}.c").write_text(source)
    subprocess.run(["cc", "-w", "-fPIC", f"{name}.c", *flags, "-o", name], check=True)
    return str(Path(name).absolute())


def needed_by(library, name):
    found = re.search(rf"=> (\S*/{name}\S*)", subprocess.getoutput(f"ldd '{library}'"))
    return found and found[1]


@pytest.fixture
def host(tnio, build, data):
    """Links and runs host.c, with the library `source` brought in in one of the WAYS."""

    def host(*steps, source="", way="linked", flags=(), env=None):
        env = {"OPENBLAS_NUM_THREADS": "2", **(env or {})}
        if way == "static":
            flags = [*flags, compile_c("own.o", source, "-c"), "-rdynamic"]
        else:
            library = compile_c("libown.so", source, "-shared")
            flags = [*flags, "-Wl,--no-as-needed", library] if way == "linked" else flags
            steps = ["global", library, *steps] if way == "global" else steps
            env |= {"LD_PRELOAD": library} if way == "preloaded" else {}
        flags = [*flags, f"-L{build}/lib", f"-Wl,-rpath,{build}/lib"]
        main = build / "tests/system/libtnio_test_host.a"
        program = compile_c("host", "", main, *flags, "-ltnio_mps", "-ltnio", "-ldl")
        state = data / "ariadnetor" / "u1_f64_heisenberg_l10.mps"
        done = subprocess.run(
            [program, state, *steps], env=os.environ | env, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return host


@pytest.fixture
def numbers(host):
    printed = host("calculate")
    assert printed.startswith("1.000000 0.")
    return printed


@pytest.fixture
def our_hdf5(build):
    return needed_by(build / "lib/tnio/hdf5.so", "libhdf5")


@pytest.fixture
def our_blas(build):
    return needed_by(build / "lib/libtnio_blas.so", "libopenblas")


def test_no_library_is_looked_for_in_the_working_directory(build):
    files = [build / "bin/tnio", build / "lib/tnio/tnio-helper", *build.glob("lib/**/*.so")]
    listing = subprocess.check_output(["readelf", "--dynamic", *files], text=True)
    paths = re.findall(r"path: \[(.*)\]", listing)
    assert len(paths) > 20
    assert [x for x in paths if not all(entry[:1] in ("/", "$") for entry in x.split(":"))] == []


@pytest.mark.parametrize("way", WAYS)
def test_another_hdf5_is_not_called(host, way):
    assert host("resave", source=HDF5, way=way) == "0 differences"


def test_another_hdf5_may_come_after_ours(host, our_hdf5):
    other = compile_c("libother.so", HDF5, "-shared")
    assert host("local", our_hdf5, "global", other, "resave") == "0 differences"


def test_our_hdf5_is_refused_once_it_is_bound_to_another(host, our_hdf5):
    printed = host("local", our_hdf5, "resave", source=HDF5)
    assert printed.startswith("plugin: cannot save state.h5") and "has mixed with" in printed
    assert "libown.so" in printed


@pytest.mark.parametrize("flags", [["-fsanitize=address"], ["allocator.o"]])
def test_another_hdf5_is_refused_beside_another_allocator(host, flags):
    compile_c("allocator.o", ALLOCATOR, "-c")
    assert host("resave", flags=flags) == "0 differences"
    printed = host("resave", source=HDF5, flags=flags)
    assert printed.startswith("plugin: cannot save state.h5") and "replaces malloc" in printed
    assert "libown.so" in printed


def test_a_copy_of_a_plain_library_serves_beside_another_allocator(host, build):
    other = Path("libother.so")
    image = Path(needed_by(build / "lib/tnio/hdf5.so", "liblzf")).read_bytes()
    other.write_bytes(image.replace(b"liblzf.so", b"liblzg.so"))
    flags = ["-fsanitize=address"]
    env = {"LD_PRELOAD": f"{other.absolute()}", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert host("resave", flags=flags, env=env) == "0 differences"


def test_an_hdf5_with_its_own_versions_is_no_rival(host, our_hdf5):
    if "H5open@" not in subprocess.getoutput(f"nm -D '{our_hdf5}'"):
        pytest.skip("this libhdf5 has no versions of symbols")
    Path("versions").write_text("OTHER { global: *; };")
    other = compile_c("libother.so", HDF5, "-shared", "-Wl,--version-script=versions")
    assert host("global", other, "resave", flags=["-fsanitize=address"]) == "0 differences"


def test_a_profiler_still_sees_our_calls(host, our_hdf5):
    profiler = """#include <dlfcn.h>
        long H5Fcreate(char *name, unsigned flags, long creation, long access) {
            long (*real)(char *, unsigned, long, long) = dlsym(RTLD_NEXT, "H5Fcreate");
            puts("seen");
            return real(name, flags, creation, access);
        }"""
    source = "#define _GNU_SOURCE\n#include <stdio.h>\n" + profiler
    printed = host("resave", source=source, way="preloaded", flags=["-Wl,--no-as-needed", our_hdf5])
    assert printed == "seen\n0 differences"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("source", [WIDE_BLAS, ONE_ROUTINE], ids=["whole", "one routine"])
def test_a_wide_blas_is_not_called(host, numbers, source, way):
    assert host("calculate", source=source, way=way) == numbers


@pytest.mark.parametrize("way", ["static", "preloaded"])
def test_a_wide_blas_beside_another_allocator(host, numbers, way):
    assert host("calculate", source=ALLOCATOR + WIDE_BLAS, way=way) == numbers


def test_a_wide_blas_may_come_after_ours(host, numbers, our_blas):
    other = compile_c("libother.so", WIDE_BLAS, "-shared")
    assert host("local", our_blas, "global", other, "calculate") == numbers


def test_our_blas_is_refused_once_it_is_bound_to_a_wide_one(host, numbers, our_blas):
    assert host("local", our_blas, "calculate", source=NARROW_BLAS) == numbers
    printed = host("local", our_blas, "calculate", source=WIDE_BLAS)
    assert printed.startswith("plugin: ") and "libown.so does not have the 32-bit" in printed


def test_a_sanitizer_allows_only_a_narrow_blas(host, numbers):
    assert host("calculate", source=NARROW_BLAS, flags=["-fsanitize=address"]) == numbers
    printed = host("calculate", source=WIDE_BLAS, flags=["-fsanitize=address"])
    assert printed.startswith("plugin: ") and "sanitizer" in printed


def test_a_wide_blas_under_the_name_of_ours_is_refused(host, our_blas):
    names = set(subprocess.getoutput(f"nm -Dj --defined-only '{our_blas}'").split())
    names -= {"ddot_", "_init", "_fini"}
    source = "".join(f"char {name};" for name in names) + dot_product("long long")
    twin = compile_c("libtwin.so", source, "-shared", f"-Wl,-soname,{Path(our_blas).name}")
    printed = host("local", twin, "calculate")
    assert printed.startswith("plugin: ") and "libtwin.so does not have the 32-bit" in printed


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("source", [RENAMED_OPENBLAS, ONE_CPU_OPENBLAS], ids=["any CPU", "one CPU"])
def test_a_renamed_openblas_is_not_called(host, numbers, source, way):
    assert host("calculate", source=source, way=way) == numbers


def test_a_renamed_openblas_beside_another_allocator(host, numbers):
    assert host("calculate", source=ALLOCATOR + RENAMED_OPENBLAS, way="preloaded") == numbers


@pytest.mark.parametrize("scope", ["local", "global"])
def test_a_renamed_openblas_may_come_after_ours(host, numbers, our_blas, scope):
    other = compile_c("libother.so", RENAMED_OPENBLAS, "-shared")
    assert host(scope, our_blas, "global", other, "calculate") == numbers


@pytest.mark.parametrize("scope", ["local", "global"])
@pytest.mark.parametrize("routines", ["", NARROW_BLAS], ids=["renamed", "usual names"])
def test_our_blas_is_refused_once_it_is_bound_to_another_copy(host, our_blas, routines, scope):
    # Ours can start and stop with this one, but any calculation crashes.
    source = "void *gotoblas; void gotoblas_init(void) {} void gotoblas_quit(void) {}" + routines
    printed = host(scope, our_blas, "calculate", source=source)
    assert printed.startswith("plugin: ") and "libown.so is a second copy of OpenBLAS" in printed


def test_a_sanitizer_forbids_a_renamed_openblas(host):
    printed = host("calculate", source=RENAMED_OPENBLAS, flags=["-fsanitize=address"])
    assert printed.startswith("plugin: ") and "sanitizer" in printed
    assert "libown.so is a second copy of OpenBLAS" in printed


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"]])
def test_our_own_openblas_is_no_second_copy(host, numbers, build, our_blas, flags):
    # Most builds of OpenBLAS contain LAPACKE.
    both = our_blas, needed_by(build / "lib/libtnio_blas.so", "liblapacke") or our_blas
    assert host("calculate", flags=[*flags, "-Wl,--no-as-needed", *both]) == numbers
