pkg_check_modules(CBOR IMPORTED_TARGET libcbor>=0.8)
pkg_check_modules(XXHASH IMPORTED_TARGET libxxhash>=0.8)
if(NOT CBOR_FOUND OR NOT XXHASH_FOUND)
  tnio_skip("the cbor plugin" "libcbor 0.8 or xxHash 0.8 is missing (libcbor-dev, libxxhash-dev)")
  return()
endif()

tnio_add_plugin(cbor
  SOURCES
    ariadnetor.c
    ariadnetor_numbers.c
    ariadnetor_read.c
    ariadnetor_write.c
    chunks.c
    codec.c
    layout.c
    plugin.c
    stream.c
    stream_open.c
    stream_save.c
  LIBRARIES tnio tnio_support PkgConfig::CBOR PkgConfig::XXHASH Threads::Threads)

include(CheckSymbolExists)
block()
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::XXHASH)
  check_symbol_exists(XXH3_64bits_update_dispatch xxh_x86dispatch.h TNIO_HAVE_XXH3_DISPATCH)
endblock()
if(TNIO_HAVE_XXH3_DISPATCH)
  target_compile_definitions(tnio_plugin_cbor PRIVATE TNIO_HAVE_XXH3_DISPATCH)
endif()
