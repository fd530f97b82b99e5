pkg_check_modules(CBOR IMPORTED_TARGET libcbor>=0.8)
pkg_check_modules(XXHASH IMPORTED_TARGET libxxhash>=0.8)
if(NOT CBOR_FOUND OR NOT XXHASH_FOUND)
  tnio_skip("the cbor plugin" "libcbor 0.8 or xxHash 0.8 is missing (libcbor-dev, libxxhash-dev)")
  return()
endif()

tnio_add_plugin(cbor
  SOURCES
    codec.c
    plugin.c
  LIBRARIES tnio tnio_support PkgConfig::CBOR PkgConfig::XXHASH Threads::Threads)
