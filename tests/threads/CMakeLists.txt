tnio_add_test(test_concurrent.c tnio_run)
target_sources(test_threads_concurrent PRIVATE ../run/runs.c)
