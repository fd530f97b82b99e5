# Defines the target tnio_blake3, if BLAKE3's official C code is found: as a system library, else as
# source in TNIO_BLAKE3_SOURCE, which Debian's librust-blake3-dev provides.
pkg_check_modules(BLAKE3 QUIET IMPORTED_TARGET libblake3)
if(BLAKE3_FOUND)
  add_library(tnio_blake3 INTERFACE)
  target_link_libraries(tnio_blake3 INTERFACE PkgConfig::BLAKE3)
  return()
endif()

file(GLOB crates /usr/share/cargo/registry/blake3-1*/c)
find_path(TNIO_BLAKE3_SOURCE blake3_dispatch.c PATHS ${crates} NO_DEFAULT_PATH
  DOC "The directory c/ of BLAKE3's source")
if(NOT TNIO_BLAKE3_SOURCE)
  return()
endif()

set(sources blake3.c blake3_dispatch.c blake3_portable.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  enable_language(ASM)
  foreach(extension sse2 sse41 avx2 avx512)
    list(APPEND sources blake3_${extension}_x86-64_unix.S)
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND sources blake3_neon.c)
endif()
list(TRANSFORM sources PREPEND "${TNIO_BLAKE3_SOURCE}/")
add_library(tnio_blake3 STATIC ${sources})
set_target_properties(tnio_blake3 PROPERTIES COMPILE_OPTIONS "-w;-O3")
target_include_directories(tnio_blake3 SYSTEM PUBLIC "${TNIO_BLAKE3_SOURCE}")
