add_library(tnio_test_mps STATIC states.c)
target_link_libraries(tnio_test_mps PUBLIC tnio_test_convert tnio_mps m)
tnio_add_test(test_canonical.c tnio_test_mps)
