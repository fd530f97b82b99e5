file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tnio_cli ${sources})
target_link_libraries(tnio_cli PRIVATE tnio tnio_mps tnio_plot tnio_support m)
set_target_properties(tnio_cli PROPERTIES OUTPUT_NAME tnio)
