file(GLOB sources CONFIGURE_DEPENDS *.c)
if(NOT TARGET tnio_run)
  list(TRANSFORM sources REPLACE "/run\\.c$" "/absent/run.c")
endif()
add_executable(tnio_cli ${sources})
target_link_libraries(tnio_cli PRIVATE tnio tnio_mps tnio_plot $<TARGET_NAME_IF_EXISTS:tnio_run>
  tnio_support m)
set_target_properties(tnio_cli PROPERTIES OUTPUT_NAME tnio)
