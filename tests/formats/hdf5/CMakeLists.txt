find_package(HDF5 REQUIRED COMPONENTS C)

tnio_add_test(test_host.c HDF5::HDF5)
tnio_add_test(test_numbers.c)
tnio_add_pytest(test_cluster.py)
tnio_add_pytest(test_groups.py)
tnio_add_pytest(test_layout.py)
tnio_add_pytest(test_refusals.py)
