pkg_check_modules(CBOR IMPORTED_TARGET libcbor>=0.8)
if(NOT CBOR_FOUND OR NOT TARGET tnio_hash)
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
  LIBRARIES tnio tnio_support PkgConfig::CBOR tnio_hash Threads::Threads)
