file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(test IN LISTS tests)
  tnio_add_test("${test}" tnio_test_runs)
endforeach()
tnio_use_comma_locale(test_run_records)

tnio_add_test_program(make_run SOURCES make_run.c LIBRARIES tnio_run)
tnio_add_pytest(test_commands.py)

tnio_add_test_program(decode_parts SOURCES decode_parts.c LIBRARIES tnio tnio_support)
set(names parquet parquet_columns parquet_loading)
# Python cannot load a sanitized library.
if(NOT TNIO_SANITIZE)
  list(APPEND names parquet_python)
endif()
foreach(name IN LISTS names)
  tnio_add_pytest(test_${name}.py)
  set_property(TEST run_py_${name} APPEND PROPERTY ENVIRONMENT "PYTHONPATH=${TNIO_PYARROW}"
    "TNIO_PYARROW=${TNIO_PYARROW}" "TNIO_NEWER_PYARROW=${TNIO_TEST_NEWER_PYARROW}")
endforeach()

if(NOT TNIO_SANITIZE)
  tnio_add_pytest(test_rows.py)
  set_property(TEST run_py_rows APPEND PROPERTY
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${TNIO_PYARROW}")
endif()
