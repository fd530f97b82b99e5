tnio_add_test(test_ieee.c)
