# pyarrow's wheel has Arrow's C++ libraries with their dependencies built in, so they load beside
# any libcrypto that HDF5 brings.
set(TNIO_PYARROW "" CACHE PATH "The directory that holds the package pyarrow, from its wheel")
if(SKBUILD)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import pyarrow; print(pyarrow.__path__[0])"
    OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  get_filename_component(TNIO_PYARROW "${found}" DIRECTORY)
endif()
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

# In a wheel it uses the pyarrow beside the package. Any other installation gets a copy.
set_target_properties(tnio_plugin_parquet PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF)
if(SKBUILD)
  set_property(TARGET tnio_plugin_parquet APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../../../pyarrow")
else()
  set_property(TARGET tnio_plugin_parquet APPEND PROPERTY INSTALL_RPATH "$ORIGIN/arrow")
  file(GLOB notices "${TNIO_PYARROW}/pyarrow-*.dist-info/licenses/*")
  install(FILES ${libraries} ${notices} DESTINATION "${CMAKE_INSTALL_LIBDIR}/tnio/arrow")
endif()
