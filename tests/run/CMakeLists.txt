add_library(tnio_test_runs STATIC runs.c)
target_link_libraries(tnio_test_runs PUBLIC tnio_test_support tnio_run)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(test IN LISTS tests)
  tnio_add_test("${test}" tnio_test_runs)
endforeach()
