add_library(tnio_test_sweep OBJECT allocations.c sweep.c)
target_link_libraries(tnio_test_sweep PUBLIC tnio_test_support)
set(sweep tnio_test_sweep tnio_test_failing_calls)
tnio_add_test(test_formats.c ${sweep} tnio_test_rich)
tnio_add_test(test_replacing.c ${sweep})
tnio_add_test(test_first_use.c ${sweep})
tnio_add_test(test_coupling.c ${sweep})
tnio_add_test(test_views.c ${sweep})
tnio_add_test(test_imposing.c ${sweep})
tnio_add_test(test_multiplets.c ${sweep} tnio_mps)
tnio_add_test(test_runs.c ${sweep} tnio_test_runs)
tnio_add_test(test_parameters.c ${sweep} tnio_test_runs)
tnio_add_test(test_without_locks.c tnio_test_failing_calls tnio_test_runs)
# They make and remove files by the hundred thousand.
set_property(TEST faults_formats faults_replacing faults_runs faults_parameters
  APPEND PROPERTY ENVIRONMENT TMPDIR=/dev/shm)

tnio_add_test(test_planted_links.c)
tnio_add_pytest(test_commit_order.py)
