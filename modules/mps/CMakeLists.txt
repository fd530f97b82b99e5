# The library links no BLAS. Its plugin loads it, and has its own hidden copy of the algorithms.
add_library(tnio_mps_algorithms STATIC canonical.c centers.c contract.c gram.c layers.c matrix.c
  site.c state.c)
target_link_libraries(tnio_mps_algorithms PUBLIC tnio tnio_support m)

tnio_add_library(tnio_mps DESCRIPTION "Overlaps and canonical forms of matrix product states"
  SOURCES bases.c check.c entanglement.c match.c mps.c overlap.c reduced.c restrict.c
  LIBRARIES tnio_mps_algorithms)

# Most builds of OpenBLAS contain LAPACKE. Debian's does not.
pkg_search_module(OPENBLAS IMPORTED_TARGET scipy-openblas openblas)
if(OPENBLAS_FOUND AND NOT OPENBLAS_MODULE_NAME STREQUAL scipy-openblas)
  include(CheckLibraryExists)
  check_library_exists(PkgConfig::OPENBLAS LAPACKE_dgeqrf_work "" TNIO_OPENBLAS_HAS_LAPACKE)
  if(NOT TNIO_OPENBLAS_HAS_LAPACKE)
    pkg_check_modules(LAPACKE IMPORTED_TARGET lapacke)
    set(lapacke PkgConfig::LAPACKE)
  endif()
endif()
if(NOT OPENBLAS_FOUND OR (lapacke AND NOT LAPACKE_FOUND))
  tnio_skip("the lapack plugin" "OpenBLAS or LAPACKE is missing (libopenblas-dev, liblapacke-dev)")
  return()
endif()
add_library(tnio_blas MODULE blas/heap.c blas/kernels.c)
target_link_libraries(tnio_blas PRIVATE tnio_mps_algorithms PkgConfig::OPENBLAS ${lapacke}
  ${CMAKE_DL_LIBS})
target_link_options(tnio_blas PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/blas/exports.map")
set_target_properties(tnio_blas PROPERTIES INSTALL_RPATH "$ORIGIN")
tnio_note_parts(tnio_blas PkgConfig::OPENBLAS ${lapacke})
install(TARGETS tnio_blas DESTINATION "${CMAKE_INSTALL_LIBDIR}")

file(GLOB sources CONFIGURE_DEPENDS lapack/*.c)
tnio_add_plugin(lapack SOURCES ${sources}
  LIBRARIES tnio_mps_algorithms Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(tnio_plugin_lapack PRIVATE
  KERNELS_LIBRARY="$<TARGET_FILE_NAME:tnio_blas>")
add_dependencies(tnio_plugin_lapack tnio_blas)
