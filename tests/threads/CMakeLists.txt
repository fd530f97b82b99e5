tnio_add_test(test_concurrent.c tnio_test_runs)
