find_package(ZLIB)
if(NOT ZLIB_FOUND)
  tnio_skip("the npz plugin" "zlib was not found")
  return()
endif()

# ZIP and array framing, apart from the plugin so that tests can link it.
add_library(tnio_npz_framing STATIC arrays_attach.c arrays_read.c arrays_write.c
  zip_crc.c zip_cursor.c zip_deflate.c zip_reader.c zip_writer.c)
target_link_libraries(tnio_npz_framing PUBLIC tnio tnio_support PRIVATE ZLIB::ZLIB)

pkg_check_modules(LIBDEFLATE IMPORTED_TARGET libdeflate)
if(LIBDEFLATE_FOUND)
  target_compile_definitions(tnio_npz_framing PRIVATE HAVE_LIBDEFLATE)
  target_link_libraries(tnio_npz_framing PRIVATE PkgConfig::LIBDEFLATE)
else()
  message(STATUS "libdeflate was not found: the npz plugin will use zlib's slower CRC-32")
endif()

tnio_add_plugin(npz SOURCES dense.c native.c plain.c plugin.c
  tenet.c tenet_chain.c tenet_header_read.c tenet_header_write.c tenet_order.c tenet_read.c
  tenet_sites.c tenet_write.c
  LIBRARIES tnio_npz_framing)
