# For programs without Python. It is built only on request, since parquet_python serves all others,
# and an Arrow that happens to be found, such as conda's, may not suit the compiler.
option(TNIO_SYSTEM_ARROW "Build the plugin parquet against the Arrow that CMake finds" OFF)
set(TNIO_PYARROW "" CACHE PATH "Build it against the package pyarrow in this directory instead")
if(SKBUILD)
  return()
endif()

if(TNIO_SYSTEM_ARROW)
  enable_language(CXX)
  find_package(Parquet REQUIRED)
  # Its package would accept only the same major version.
  if(Parquet_VERSION VERSION_LESS 15)
    message(FATAL_ERROR "The plugin parquet needs Arrow 15 or later, not ${Parquet_VERSION}")
  endif()
  tnio_add_plugin(parquet SOURCES parquet.cpp LIBRARIES tnio Parquet::parquet_shared)
  # Each may bring a libcrypto. A job with HDF5 checkpoints would then find no trajectory.
  if(TARGET tnio_plugin_hdf5)
    add_dependencies(tnio_plugin_parquet tnio_plugin_hdf5)
    string(CONCAT advice "This Arrow cannot be loaded beside this HDF5. Take both from one place, "
      "or set CMAKE_DISABLE_FIND_PACKAGE_HDF5=ON.")
    add_custom_command(TARGET tnio_plugin_parquet POST_BUILD VERBATIM
      COMMAND sh -c [[LD_PRELOAD=./hdf5.so "$0" plugins --write-manifest ./parquet.so || ! echo "$1"]]
              $<TARGET_FILE:tnio_cli> "${advice}"
      WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tnio")
  endif()
elseif(TNIO_PYARROW)
  # The wheel has Arrow's C++ libraries with their dependencies built in, so they load beside any
  # libcrypto that HDF5 brings. An installation gets a copy.
  set(package "${TNIO_PYARROW}/pyarrow")
  file(GLOB libraries CONFIGURE_DEPENDS "${package}/libparquet.so.*" "${package}/libarrow.so.*")
  if(NOT libraries)
    tnio_skip("the plugin parquet" "TNIO_PYARROW names no wheel of pyarrow: ${TNIO_PYARROW}")
    return()
  endif()
  enable_language(CXX)
  tnio_add_plugin(parquet SOURCES parquet.cpp LIBRARIES tnio ${libraries})
  target_include_directories(tnio_plugin_parquet SYSTEM PRIVATE "${package}/include")
  set_target_properties(tnio_plugin_parquet PROPERTIES
    INSTALL_RPATH_USE_LINK_PATH OFF INSTALL_RPATH "$ORIGIN/..;$ORIGIN/arrow")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tnio")
  file(CREATE_LINK "${package}" "${PROJECT_BINARY_DIR}/lib/tnio/arrow" SYMBOLIC)
  file(GLOB notices "${TNIO_PYARROW}/pyarrow-*.dist-info/licenses/*")
  install(FILES ${libraries} ${notices} DESTINATION "${CMAKE_INSTALL_LIBDIR}/tnio/arrow")
else()
  if(TNIO_BUILD_TESTS AND NOT TNIO_TEST_AREAS)
    tnio_skip("the plugin parquet" "TNIO_PYARROW is not set (scripts/test does that)")
  endif()
  return()
endif()
target_include_directories(tnio_plugin_parquet PRIVATE "${PROJECT_SOURCE_DIR}")
set_target_properties(tnio_plugin_parquet PROPERTIES
  CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_VISIBILITY_PRESET hidden)
