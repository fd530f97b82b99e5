pkg_check_modules(FYAML REQUIRED IMPORTED_TARGET libfyaml)
set(TNIO_DEFAULT_FORMAT cbor CACHE STRING "The format of a save that nothing else decides")

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(tnio SHARED ${sources})
target_compile_definitions(tnio PRIVATE DEFAULT_FORMAT="${TNIO_DEFAULT_FORMAT}")
target_link_libraries(tnio PUBLIC tnio_headers
  PRIVATE tnio_support PkgConfig::FYAML Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(tnio PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(tnio PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
