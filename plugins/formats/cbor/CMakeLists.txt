pkg_check_modules(CBOR IMPORTED_TARGET libcbor>=0.8)
if(NOT CBOR_FOUND OR NOT TARGET tnio_hash)
  tnio_skip("the cbor plugin" "libcbor 0.8 or xxHash 0.8 is missing (libcbor-dev, libxxhash-dev)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
tnio_add_plugin(cbor SOURCES ${sources}
  LIBRARIES tnio tnio_support PkgConfig::CBOR tnio_hash Threads::Threads)
