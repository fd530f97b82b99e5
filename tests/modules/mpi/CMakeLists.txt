tnio_add_test_program(mpi_cases SOURCES cases.c shares.c
  LIBRARIES tnio_mpi tnio_test_runs tnio_test_rich tnio_test_failing_calls)
tnio_add_test_program(mpi_large SOURCES large.c shares.c LIBRARIES tnio_mpi tnio_test_runs)
tnio_add_test_program(mpi_finalize SOURCES finalize.c LIBRARIES tnio_mpi tnio_test_runs)
tnio_add_pytest(test_ranks.py)
tnio_add_pytest(slow_large_tensor.py SLOW)
set_property(TEST mpi_py_ranks slow_large_tensor APPEND PROPERTY ENVIRONMENT
  "TNIO_MPIEXEC=${MPIEXEC_EXECUTABLE};PYTHONPATH=${TNIO_PYARROW}:${TNIO_TEST_BLAKE3}")
set_tests_properties(mpi_py_ranks PROPERTIES RUN_SERIAL ON) # waiting ranks spin
