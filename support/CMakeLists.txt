# Plumbing on top of libc and the public API. Each library that uses it gets its own hidden copy.
file(GLOB sources CONFIGURE_DEPENDS *.c system/*.c)
add_library(tnio_support STATIC ${sources})
target_include_directories(tnio_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(tnio_support PUBLIC tnio_headers Threads::Threads)

# For those that include hash.h. There is no such target without xxHash, whose header is all it needs.
pkg_check_modules(XXHASH libxxhash>=0.8)
if(XXHASH_FOUND)
  add_library(tnio_hash STATIC hash/hash.c)
  target_include_directories(tnio_hash PUBLIC "${PROJECT_SOURCE_DIR}")
  target_include_directories(tnio_hash SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
  # The header starts with its licence.
  find_file(TNIO_XXHASH_HEADER xxhash.h HINTS ${XXHASH_INCLUDE_DIRS} REQUIRED)
  file(READ "${TNIO_XXHASH_HEADER}" notice LIMIT 4096)
  string(FIND "${notice}" "*/" end)
  string(SUBSTRING "${notice}" 0 ${end} notice)
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/LICENSE" "${notice}*/\n")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/LICENSE" DESTINATION "${TNIO_LICENSES}/xxhash")
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_sources(tnio_hash PRIVATE hash/avx2.c)
    set_property(SOURCE hash/avx2.c PROPERTY COMPILE_OPTIONS -mavx2)
  endif()
endif()
