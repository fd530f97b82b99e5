find_package(ZLIB)
if(NOT ZLIB_FOUND)
  tnio_skip("the npz plugin" "zlib was not found")
  return()
endif()

# ZIP and array framing, apart from the plugin so that tests can link it.
file(GLOB sources CONFIGURE_DEPENDS npy/arrays_*.c zip/*.c)
add_library(tnio_npz_framing STATIC ${sources})
target_link_libraries(tnio_npz_framing PUBLIC tnio tnio_npy PRIVATE ZLIB::ZLIB)

pkg_check_modules(LIBDEFLATE IMPORTED_TARGET libdeflate)
if(LIBDEFLATE_FOUND)
  target_compile_definitions(tnio_npz_framing PRIVATE HAVE_LIBDEFLATE)
  target_link_libraries(tnio_npz_framing PRIVATE PkgConfig::LIBDEFLATE)
else()
  message(STATUS "libdeflate was not found: the npz plugin will use zlib's slower CRC-32")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(FILTER sources EXCLUDE REGEX "/(npy|zip)/[^/]*$")
tnio_add_plugin(npz SOURCES ${sources} LIBRARIES tnio_npz_framing)
