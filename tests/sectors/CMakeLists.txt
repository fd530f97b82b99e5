tnio_add_test(test_abelian.c)
