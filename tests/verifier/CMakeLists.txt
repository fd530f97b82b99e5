set(TNIO_TEST_BLAKE3 "" CACHE PATH "The directory that holds the Python package blake3")

foreach(name artifacts records script)
  tnio_add_pytest(test_${name}.py)
  set_property(TEST verifier_py_${name} APPEND PROPERTY
    ENVIRONMENT "PYTHONPATH=${TNIO_PYARROW}:${TNIO_TEST_BLAKE3}")
endforeach()

add_executable(make_qslib_run make_qslib_run.c)
target_link_libraries(make_qslib_run PRIVATE tnio_run)
set_target_properties(make_qslib_run PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
