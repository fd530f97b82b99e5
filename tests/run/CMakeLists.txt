add_library(tnio_test_runs STATIC rows.c runs.c)
target_link_libraries(tnio_test_runs PUBLIC tnio_test_support tnio_run)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(test IN LISTS tests)
  tnio_add_test("${test}" tnio_test_runs)
endforeach()
tnio_use_comma_locale(test_run_records)

add_executable(make_run make_run.c)
target_link_libraries(make_run PRIVATE tnio_run)
set_target_properties(make_run PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
tnio_add_pytest(test_commands.py)

add_executable(decode_parts decode_parts.c)
target_link_libraries(decode_parts PRIVATE tnio tnio_support)
set_target_properties(decode_parts PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
tnio_add_pytest(test_parquet.py)
tnio_add_pytest(test_parquet_loading.py)
set_property(TEST run_py_parquet run_py_parquet_loading APPEND PROPERTY
  ENVIRONMENT "PYTHONPATH=${TNIO_PYARROW}")
