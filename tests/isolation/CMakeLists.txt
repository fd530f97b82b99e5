tnio_add_test(test_child.c tnio_test_rich)
tnio_add_pytest(test_damaged_hdf5.py)
