add_library(tnio_test_convert STATIC generate.c oracle.c)
target_link_libraries(tnio_test_convert PUBLIC tnio_test_support)
tnio_add_test(test_properties.c tnio_test_convert)
tnio_add_test(test_rules.c tnio_test_convert)
