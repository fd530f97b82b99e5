tnio_add_test(test_threads.c tnio_test_runs)
tnio_add_pytest(test_limits.py)

# The test links its own programs, some with a sanitizer, so it runs in the plain build.
if(NOT TNIO_SANITIZE)
  add_library(tnio_test_host STATIC host.c)
  target_link_libraries(tnio_test_host PRIVATE tnio_headers)
  tnio_add_pytest(test_hosts.py)
endif()
