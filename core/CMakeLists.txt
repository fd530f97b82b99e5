pkg_check_modules(FYAML IMPORTED_TARGET libfyaml)
if(NOT FYAML_FOUND)
  message(FATAL_ERROR "libfyaml is missing (libfyaml-dev); docs/guides/install.md lists what is needed. "
    "`scripts/wheel` and `scripts/quickstart` bring every library themselves.")
endif()
set(TNIO_DEFAULT_FORMAT cbor CACHE STRING "The format of a save that nothing else decides")

file(GLOB sources CONFIGURE_DEPENDS */*.c operations/isolation/*.c)
tnio_add_library(tnio DESCRIPTION "${PROJECT_DESCRIPTION}" SOURCES ${sources}
  LIBRARIES tnio_support PkgConfig::FYAML Threads::Threads ${CMAKE_DL_LIBS} m)
target_compile_definitions(tnio PRIVATE DEFAULT_FORMAT="${TNIO_DEFAULT_FORMAT}")
target_link_options(tnio PRIVATE LINKER:-Bsymbolic-functions)

# The library finds it beside the plugins.
add_executable(tnio_helper helper.c)
target_link_libraries(tnio_helper PRIVATE tnio tnio_support)
set_target_properties(tnio_helper PROPERTIES OUTPUT_NAME tnio-helper INSTALL_RPATH "$ORIGIN/.."
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tnio")
install(TARGETS tnio_helper DESTINATION "${CMAKE_INSTALL_LIBDIR}/tnio")
