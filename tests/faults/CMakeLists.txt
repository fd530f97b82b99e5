add_library(tnio_test_failing_calls OBJECT calls.c)
target_link_libraries(tnio_test_failing_calls PUBLIC tnio_support ${CMAKE_DL_LIBS})
