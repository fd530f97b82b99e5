tnio_add_test(test_narrow_types.c)
tnio_add_pytest(test_convert.py)
