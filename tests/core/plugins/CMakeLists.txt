tnio_add_test_program(plugin_user SOURCES plugin_user.c LIBRARIES tnio_test_support ${CMAKE_DL_LIBS})
tnio_add_test_program(two_cores SOURCES two_cores.c LIBRARIES tnio_headers ${CMAKE_DL_LIBS})
# test_check.py compiles its own copies. This one is for the warnings and the linter.
add_library(tnio_test_s3 OBJECT s3.c)
target_link_libraries(tnio_test_s3 PRIVATE tnio_headers)

tnio_add_test(test_vtables.c)
tnio_add_pytest(test_broken.py)
tnio_add_pytest(test_finding.py)
tnio_add_pytest(test_check.py)
