# Defines the target tnio_blake3, if BLAKE3's official C code can be had: as a system library, as
# source in TNIO_BLAKE3_SOURCE or from Debian's librust-blake3-dev, or else as a download.
pkg_check_modules(BLAKE3 QUIET IMPORTED_TARGET libblake3)
if(BLAKE3_FOUND)
  add_library(tnio_blake3 INTERFACE)
  target_link_libraries(tnio_blake3 INTERFACE PkgConfig::BLAKE3)
  return()
endif()

# pip checks the hash, and knows a cluster's mirror and proxy.
function(tnio_download_blake3 directory)
  find_package(Python QUIET COMPONENTS Interpreter)
  if(NOT Python_FOUND)
    return()
  endif()
  message(STATUS "Downloading BLAKE3")
  set(recipe "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/blake3")
  string(JOIN ":" path "${recipe}" $ENV{PYTHONPATH})
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env PYTHONDONTWRITEBYTECODE=1
      "PYTHONPATH=${path}" "${Python_EXECUTABLE}" -m pip download --quiet
      --disable-pip-version-check --retries 1 --timeout 30 --no-deps --no-binary blake3
      --no-build-isolation --requirement "${recipe}/requirements.txt" --dest "${directory}"
    WORKING_DIRECTORY "${recipe}" RESULT_VARIABLE failed)
  if(failed)
    return()
  endif()
  file(GLOB archive "${directory}/*.tar.gz")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${directory}")
  string(REGEX REPLACE "\\.tar\\.gz$" "" release "${archive}")
  set_property(CACHE TNIO_BLAKE3_SOURCE PROPERTY VALUE "${release}/c_impl/vendor")
endfunction()

file(GLOB crates /usr/share/cargo/registry/blake3-1*/c)
find_path(TNIO_BLAKE3_SOURCE blake3_dispatch.c PATHS ENV TNIO_BLAKE3_SOURCE ${crates}
  NO_DEFAULT_PATH DOC "The directory c/ of BLAKE3's source")
if(NOT TNIO_BLAKE3_SOURCE)
  tnio_download_blake3("${PROJECT_BINARY_DIR}/blake3")
endif()
if(NOT TNIO_BLAKE3_SOURCE)
  return()
endif()

# Two levels up lies another project's licence, unless this is the layout of the package for pip.
if(TNIO_BLAKE3_SOURCE MATCHES "/c_impl/vendor/?$")
  file(GLOB licenses "${TNIO_BLAKE3_SOURCE}/../../LICENSE" "${TNIO_BLAKE3_SOURCE}/../LICENSE*")
else()
  file(GLOB licenses "${TNIO_BLAKE3_SOURCE}/../LICENSE*")
endif()
install(FILES ${licenses} DESTINATION "${TNIO_LICENSES}/blake3")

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
