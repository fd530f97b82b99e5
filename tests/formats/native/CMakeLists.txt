tnio_add_test(test_round_trip.c tnio_test_rich)
target_sources(test_native_round_trip PRIVATE compare.c)
tnio_add_test(test_views.c)
