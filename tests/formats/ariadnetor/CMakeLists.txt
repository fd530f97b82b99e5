add_library(tnio_test_chains STATIC chains.c)
target_link_libraries(tnio_test_chains PUBLIC tnio_test_support)

tnio_add_test(test_rebuild.c tnio_test_chains)
tnio_add_test(test_read.c tnio_test_chains)
tnio_add_test(test_write.c tnio_test_chains)
tnio_add_pytest(test_files.py)
