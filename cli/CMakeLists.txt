file(GLOB sources CONFIGURE_DEPENDS *.c bench/*.c check/*.c dump/*.c sweep/*.c)
add_library(tnio_cli_without_run OBJECT absent/run.c)
target_link_libraries(tnio_cli_without_run PRIVATE tnio_support)
if(TARGET tnio_run)
  set(run tnio_run)
else()
  list(FILTER sources EXCLUDE REGEX "/(run|run_rows|bench/checkpoint)\\.c$")
  list(APPEND sources absent/run.c)
endif()

add_library(tnio_commands OBJECT ${sources})
target_link_libraries(tnio_commands PUBLIC tnio_workloads tnio_checks tnio_svg tnio_support
  ${CMAKE_DL_LIBS} m)

add_executable(tnio_cli)
target_link_libraries(tnio_cli PRIVATE tnio_commands tnio tnio_mps tnio_plot ${run})
file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(tnio_cli PROPERTIES
  OUTPUT_NAME tnio EXPORT_NAME command INSTALL_RPATH "$ORIGIN/${to_libraries};$ORIGIN/../lib")
install(TARGETS tnio_cli EXPORT tnio)

if(NOT SKBUILD)
  add_custom_command(TARGET tnio_cli POST_BUILD
    COMMAND tnio_cli manual > tnio.1 COMMAND tnio_cli completion > tnio.bash VERBATIM)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/tnio.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/tnio.bash" RENAME tnio
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endif()
