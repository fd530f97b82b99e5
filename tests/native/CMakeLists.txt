tnio_add_test(test_round_trip.c)
target_sources(test_native_round_trip PRIVATE compare.c rich.c)
