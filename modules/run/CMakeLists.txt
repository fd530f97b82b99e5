include("${PROJECT_SOURCE_DIR}/cmake/Blake3.cmake")
if(NOT TARGET tnio_blake3)
  tnio_skip("the module run" "BLAKE3 is missing (libblake3-dev or librust-blake3-dev)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
tnio_add_library(tnio_run DESCRIPTION "Checkpoints and trajectories"
  SOURCES ${sources}
  LIBRARIES tnio_support tnio_blake3 Threads::Threads m)
