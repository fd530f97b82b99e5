# tnio_add_plugin(NAME SOURCES file... [LIBRARIES target...])
# Builds lib/tnio/NAME.so as the target tnio_plugin_NAME, and generates its manifest beside it.
function(tnio_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" "" "SOURCES;LIBRARIES")
  set(target tnio_plugin_${name})
  add_library(${target} MODULE ${plugin_SOURCES})
  target_link_libraries(${target} PRIVATE tnio_headers ${plugin_LIBRARIES})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${target} PRIVATE TNIO_PLUGIN_VERSION="${PROJECT_VERSION}")
  target_link_options(${target} PRIVATE ${TNIO_EXPORTS})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/.."
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tnio")
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND tnio_cli plugins --write-manifest $<TARGET_FILE:${target}> VERBATIM)
  tnio_note_parts(${target} ${plugin_LIBRARIES})
  install(TARGETS ${target} DESTINATION "${CMAKE_INSTALL_LIBDIR}/tnio")
  install(FILES $<TARGET_FILE:${target}>.json DESTINATION "${CMAKE_INSTALL_LIBDIR}/tnio")
endfunction()

# Reports a part that cannot be built. The whole of the tests need every part.
function(tnio_skip what reason)
  if(TNIO_BUILD_TESTS AND NOT TNIO_TEST_AREAS)
    message(FATAL_ERROR "The tests need ${what}, but ${reason}")
  elseif(TNIO_REQUIRE_ALL)
    message(FATAL_ERROR "Cannot build ${what}: ${reason}. To go without it, set "
      "TNIO_REQUIRE_ALL=OFF; with pip, -Ccmake.define.TNIO_REQUIRE_ALL=OFF. "
      "`scripts/wheel` brings every library itself.")
  endif()
  message(WARNING "Not building ${what}: ${reason}")
endfunction()

function(tnio_add_subdirectories pattern)
  file(GLOB lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${pattern}/CMakeLists.txt")
  foreach(list IN LISTS lists)
    get_filename_component(directory "${list}" DIRECTORY)
    add_subdirectory("${directory}")
  endforeach()
endfunction()
