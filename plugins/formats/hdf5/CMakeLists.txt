# FindHDF5 warns if its last answer is not its first guess.
unset(HDF5_IS_PARALLEL CACHE)
find_package(HDF5 1.10.3 COMPONENTS C)
find_package(ZLIB)
if(NOT HDF5_FOUND OR NOT ZLIB_FOUND OR NOT TARGET tnio_hash)
  tnio_skip("the hdf5 plugin"
    "HDF5 1.10.3, zlib or xxHash 0.8 is missing (libhdf5-dev, zlib1g-dev, libxxhash-dev)")
  return()
endif()

add_library(tnio_libhdf5 INTERFACE)
target_link_libraries(tnio_libhdf5 INTERFACE HDF5::HDF5)

# The headers and the library of a parallel HDF5 need MPI.
if(HDF5_IS_PARALLEL)
  find_package(MPI COMPONENTS C)
  if(NOT MPI_C_FOUND)
    tnio_skip("the hdf5 plugin" "this HDF5 is parallel, and its MPI was not found")
    return()
  endif()
  target_link_libraries(tnio_libhdf5 INTERFACE MPI::MPI_C)
endif()

pkg_check_modules(LIBLZF IMPORTED_TARGET liblzf)
if(LIBLZF_FOUND)
  set(lzf PkgConfig::LIBLZF)
  set_property(SOURCE common/filters.c PROPERTY COMPILE_DEFINITIONS HAVE_LIBLZF)
else()
  message(STATUS "liblzf was not found: the hdf5 plugin will not read h5py's compression lzf")
endif()

# Each format is a directory, and is listed in plugin.c.
file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
tnio_add_plugin(hdf5 SOURCES ${sources}
  LIBRARIES tnio tnio_itensor_rules tnio_support tnio_hash tnio_libhdf5 ZLIB::ZLIB
            Threads::Threads m ${lzf})
