# Plumbing on top of libc and the public API. Each library that uses it gets its own hidden copy.
add_library(tnio_support STATIC buffer.c fail.c files.c forks.c gather.c isometry.c lock.c manifest.c
  signals.c suggestion.c text.c)
target_include_directories(tnio_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(tnio_support PUBLIC tnio_headers Threads::Threads)

# For those that include hash.h. There is no such target without xxHash.
pkg_check_modules(XXHASH IMPORTED_TARGET GLOBAL libxxhash>=0.8)
if(XXHASH_FOUND)
  add_library(tnio_hash INTERFACE)
  target_link_libraries(tnio_hash INTERFACE PkgConfig::XXHASH)
  include(CheckSymbolExists)
  block()
    set(CMAKE_REQUIRED_LIBRARIES PkgConfig::XXHASH)
    check_symbol_exists(XXH3_64bits_update_dispatch xxh_x86dispatch.h TNIO_HAVE_XXH3_DISPATCH)
  endblock()
  if(TNIO_HAVE_XXH3_DISPATCH)
    target_compile_definitions(tnio_hash INTERFACE TNIO_HAVE_XXH3_DISPATCH)
  endif()
endif()
