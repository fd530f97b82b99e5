tnio_add_test(test_library.c tnio_check)
