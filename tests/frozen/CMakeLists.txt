add_library(tnio_test_golden STATIC golden.c)
target_link_libraries(tnio_test_golden PUBLIC tnio_test_rich)
target_compile_definitions(tnio_test_golden PUBLIC FROZEN="${CMAKE_CURRENT_SOURCE_DIR}"
  PRIVATE $<$<TARGET_EXISTS:tnio_plugin_hdf5>:HAVE_HDF5>)
tnio_add_test(test_golden.c tnio_test_golden)
tnio_add_test_program(write_golden SOURCES write_golden.c LIBRARIES tnio_test_golden)

if(TNIO_SANITIZE OR TNIO_TEST_AREAS)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */programs/*.c)
foreach(source IN LISTS sources)
  string(REGEX MATCH "^[^/]*" release "${source}")
  get_filename_component(name "${source}" NAME_WE)
  set(target frozen_${release}_${name})
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${release}/programs/${name}.so.json")
    add_library(${target} MODULE ${source})
  else()
    add_executable(${target} ${source})
  endif()
  # By its file, so that today's headers are out of reach.
  target_link_libraries(${target} PRIVATE $<TARGET_LINKER_FILE:tnio_mps>
    $<TARGET_LINKER_FILE:tnio> m)
  add_dependencies(${target} tnio tnio_mps)
  target_include_directories(${target} PRIVATE ${release}/include)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${release}")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    BUILD_RPATH_USE_ORIGIN OFF BUILD_RPATH "$<TARGET_FILE_DIR:tnio>"
    LIBRARY_OUTPUT_DIRECTORY "${directory}" RUNTIME_OUTPUT_DIRECTORY "${directory}")
endforeach()

foreach(name interfaces stored_results stored_runs)
  tnio_add_pytest(test_${name}.py)
  set_property(TEST frozen_py_${name} APPEND PROPERTY
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endforeach()
