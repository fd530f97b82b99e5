add_executable(save-and-load save_and_load.c)
target_link_libraries(save-and-load PRIVATE tnio)

if(TARGET tnio_run)
  file(GLOB sources CONFIGURE_DEPENDS ground_state/*.c)
  add_executable(ground-state ${sources})
  target_link_libraries(ground-state PRIVATE tnio_run m)
endif()
