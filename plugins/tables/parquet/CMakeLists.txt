# pyarrow's wheel has Arrow's C++ libraries with their dependencies built in, so they load beside
# any libcrypto that HDF5 brings.
set(TNIO_PYARROW "" CACHE PATH "The directory that holds the package pyarrow, from its wheel")
set(package "${TNIO_PYARROW}/pyarrow")
file(GLOB libraries "${package}/libparquet.so.*" "${package}/libarrow.so.*")
if(NOT TNIO_PYARROW OR NOT libraries)
  tnio_skip("the parquet plugin, which only trajectories need"
    "TNIO_PYARROW names no pyarrow (scripts/test installs one)")
  return()
endif()

enable_language(CXX)
tnio_add_plugin(parquet SOURCES parquet.cpp LIBRARIES tnio ${libraries})
target_include_directories(tnio_plugin_parquet SYSTEM PRIVATE "${package}/include")
set_target_properties(tnio_plugin_parquet PROPERTIES
  CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_VISIBILITY_PRESET hidden)
