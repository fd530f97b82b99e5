add_executable(plugin_user plugin_user.c)
target_link_libraries(plugin_user PRIVATE tnio_test_support ${CMAKE_DL_LIBS})
add_executable(two_cores two_cores.c)
target_link_libraries(two_cores PRIVATE tnio_headers ${CMAKE_DL_LIBS})
set_target_properties(plugin_user two_cores PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

tnio_add_test(test_vtables.c)
tnio_add_pytest(test_broken.py)
tnio_add_pytest(test_finding.py)
tnio_add_pytest(test_check.py)
