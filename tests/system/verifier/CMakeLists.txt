set(TNIO_TEST_BLAKE3 "" CACHE PATH "The directory that holds the Python package blake3")

foreach(name artifacts changed_runs pages records script)
  tnio_add_pytest(test_${name}.py)
  set_property(TEST verifier_py_${name} APPEND PROPERTY
    ENVIRONMENT "PYTHONPATH=${TNIO_PYARROW}:${TNIO_TEST_BLAKE3}")
endforeach()
set_property(TEST verifier_py_script APPEND PROPERTY
  ENVIRONMENT "TNIO_NEWER_PYARROW=${TNIO_TEST_NEWER_PYARROW}")

tnio_add_test_program(make_qslib_run SOURCES make_qslib_run.c LIBRARIES tnio_run)
tnio_add_test_program(add_step SOURCES add_step.c LIBRARIES tnio_run)
