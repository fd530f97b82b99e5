add_library(tnio_test_support STATIC bulky.c harness.c installed.c networks.c pipes.c samples.c)
target_link_libraries(tnio_test_support PUBLIC tnio tnio_support PkgConfig::CMOCKA Threads::Threads m)
target_compile_definitions(tnio_test_support PUBLIC
  TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data" TEST_BUILD="${PROJECT_BINARY_DIR}")

# These are built only for a test that links them, so a build of some areas may lack what they need.
add_library(tnio_test_failing_calls OBJECT EXCLUDE_FROM_ALL failing_calls.c)
target_link_libraries(tnio_test_failing_calls PUBLIC tnio_support ${CMAKE_DL_LIBS})

add_library(tnio_test_random_objects STATIC EXCLUDE_FROM_ALL oracle.c random_objects.c)
target_link_libraries(tnio_test_random_objects PUBLIC tnio_test_support)

add_library(tnio_test_runs STATIC EXCLUDE_FROM_ALL rows.c runs.c)
target_link_libraries(tnio_test_runs PUBLIC tnio_test_support tnio_run)

add_library(tnio_test_rich STATIC EXCLUDE_FROM_ALL rich.c)
target_link_libraries(tnio_test_rich PUBLIC tnio_test_support)
