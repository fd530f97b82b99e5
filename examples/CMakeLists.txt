add_executable(save-and-load save_and_load.c)
target_link_libraries(save-and-load PRIVATE tnio)

add_executable(dimers dimers.c)
target_link_libraries(dimers PRIVATE tnio_mps)

if(TARGET tnio_run)
  file(GLOB sources CONFIGURE_DEPENDS ground_state/*.c)
  add_executable(ground-state ${sources})
  target_link_libraries(ground-state PRIVATE tnio_run m)
endif()

if(TARGET tnio_mpi)
  add_executable(tnio-mpi-copy mpi_copy.c)
  target_link_libraries(tnio-mpi-copy PRIVATE tnio_mpi)
endif()

# The others are projects of their own, which the tests build against an installation. This gives
# them the same warnings and lint as the rest.
if(TNIO_BUILD_TESTS AND NOT TNIO_TEST_AREAS)
  enable_language(CXX)
  file(GLOB sources CONFIGURE_DEPENDS plugins/*/*.c cpp/*.cpp)
  add_library(standalone_examples OBJECT ${sources})
  target_link_libraries(standalone_examples PRIVATE tnio_headers)
  set_target_properties(standalone_examples PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
endif()
