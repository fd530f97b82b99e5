# It must be built with the MPI that the application uses, so a machine without one lacks nothing.
if(SKBUILD)
  return()
endif()
find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND AND (NOT TNIO_BUILD_TESTS OR TNIO_TEST_AREAS))
  message(STATUS "Not building the module mpi: no MPI is installed")
  return()
elseif(NOT MPI_C_FOUND OR NOT TARGET tnio_run)
  tnio_skip("the module mpi" "MPI (mpi-default-dev) or the module run is missing")
  return()
endif()

set_target_properties(MPI::MPI_C PROPERTIES IMPORTED_GLOBAL ON)
file(GLOB sources CONFIGURE_DEPENDS *.c)
tnio_add_library(tnio_mpi DESCRIPTION "Collective saves and loads over MPI" SHARED_ONLY
  BASE tnio_run SOURCES ${sources} LIBRARIES tnio_support tnio_digest)
target_link_libraries(tnio_mpi PUBLIC $<BUILD_INTERFACE:MPI::MPI_C>)
