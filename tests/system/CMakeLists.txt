tnio_add_test(test_threads.c tnio_test_runs)
tnio_add_test(test_background_threads.c tnio_test_runs tnio_test_random_objects tnio_test_rich)
tnio_add_test(test_table_threads.c)
tnio_add_test(test_own_threads.c)
tnio_add_test(test_tasks_and_threads.c)
tnio_add_pytest(test_limits.py)

# These link their own programs or read symbols, so they run in the plain build.
if(NOT TNIO_SANITIZE)
  add_library(tnio_test_host STATIC host.c)
  target_link_libraries(tnio_test_host PRIVATE tnio_headers)
  tnio_add_pytest(test_hosts.py)
  tnio_add_pytest(test_layers.py)
endif()
