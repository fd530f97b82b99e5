include("${PROJECT_SOURCE_DIR}/cmake/Blake3.cmake")
if(NOT TARGET tnio_blake3)
  tnio_skip("the module run"
    "BLAKE3 is missing, and pip could not download it (or set TNIO_BLAKE3_SOURCE to its c/)")
  return()
endif()

# The module mpi uses this part too.
add_library(tnio_digest STATIC digest.c spans.c)
target_link_libraries(tnio_digest PUBLIC tnio_support tnio_blake3 Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(FILTER sources EXCLUDE REGEX "/(digest|spans).c$")
tnio_add_library(tnio_run DESCRIPTION "Checkpoints and trajectories"
  SOURCES ${sources}
  LIBRARIES tnio_support tnio_digest tnio_npy m)
