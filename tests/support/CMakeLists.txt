add_library(tnio_test_support STATIC harness.c installed.c pipes.c samples.c)
target_link_libraries(tnio_test_support PUBLIC tnio tnio_support PkgConfig::CMOCKA Threads::Threads m)
target_compile_definitions(tnio_test_support PUBLIC
  TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data" TEST_BUILD="${PROJECT_BINARY_DIR}")
