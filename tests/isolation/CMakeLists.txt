tnio_add_test(test_child.c tnio_test_rich)
