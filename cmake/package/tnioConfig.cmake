# Targets: tnio::tnio, the modules tnio::mps, tnio::plot, tnio::check and tnio::run, tnio::headers
# (which links nothing), the command tnio::command and, if they were built, tnio::static and
# tnio::mpi (link your MPI beside it).
include("${CMAKE_CURRENT_LIST_DIR}/tnioTargets.cmake")

foreach(component IN LISTS tnio_FIND_COMPONENTS)
  if(TARGET tnio::${component})
    set(tnio_${component}_FOUND TRUE)
  elseif(tnio_FIND_REQUIRED_${component})
    set(tnio_FOUND FALSE)
    set(tnio_NOT_FOUND_MESSAGE "This tnio has no component \"${component}\".")
  endif()
endforeach()

# tnio_add_plugin(NAME [LINKED] SOURCES file... [DESTINATION directory])
# Builds NAME.so with its manifest, installs both into DESTINATION (lib/tnio by default), and adds
# a test that runs `tnio plugins check`. LINKED links the library, as a format must.
function(tnio_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "LINKED" "DESTINATION" "SOURCES")
  if(NOT plugin_SOURCES OR plugin_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Expected tnio_add_plugin(NAME [LINKED] SOURCES file... [DESTINATION dir])")
  endif()
  if(NOT plugin_DESTINATION)
    include(GNUInstallDirs)
    set(plugin_DESTINATION "${CMAKE_INSTALL_LIBDIR}/tnio")
  endif()
  add_library(${name} MODULE ${plugin_SOURCES})
  target_link_libraries(${name} PRIVATE $<IF:$<BOOL:${plugin_LINKED}>,tnio::tnio,tnio::headers>)
  target_link_options(${name} PRIVATE LINKER:-z,defs)
  set_target_properties(${name} PROPERTIES
    PREFIX "" C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND tnio::command plugins --write-manifest $<TARGET_FILE:${name}> VERBATIM)
  add_test(NAME ${name} COMMAND tnio::command plugins check $<TARGET_FILE:${name}>)
  install(TARGETS ${name} DESTINATION "${plugin_DESTINATION}")
  install(FILES $<TARGET_FILE:${name}>.json DESTINATION "${plugin_DESTINATION}")
endfunction()
