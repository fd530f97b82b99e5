set(directory "${CMAKE_CURRENT_BINARY_DIR}/plugins")
add_library(tnio_test_risky MODULE risky.c)
target_link_libraries(tnio_test_risky PRIVATE tnio tnio_support)
set_target_properties(tnio_test_risky PROPERTIES
  PREFIX "" OUTPUT_NAME risky LIBRARY_OUTPUT_DIRECTORY "${directory}")

tnio_add_test(test_helper.c tnio_test_rich ${CMAKE_DL_LIBS})
target_compile_definitions(test_isolation_helper PRIVATE RISKY_DIRECTORY="${directory}")
tnio_add_pytest(test_damaged_hdf5.py)
