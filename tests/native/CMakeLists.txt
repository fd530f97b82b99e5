add_library(tnio_test_rich STATIC rich.c)
target_link_libraries(tnio_test_rich PUBLIC tnio_test_support)

tnio_add_test(test_round_trip.c tnio_test_rich)
target_sources(test_native_round_trip PRIVATE compare.c)
tnio_add_test(test_views.c)
