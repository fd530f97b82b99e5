add_library(tnio_test_golden STATIC golden.c)
target_link_libraries(tnio_test_golden PUBLIC tnio_test_rich)
target_compile_definitions(tnio_test_golden PUBLIC FROZEN="${CMAKE_CURRENT_SOURCE_DIR}"
  PRIVATE $<$<TARGET_EXISTS:tnio_plugin_hdf5>:HAVE_HDF5>)
tnio_add_test(test_golden.c tnio_test_golden)
tnio_add_test_program(write_golden SOURCES write_golden.c LIBRARIES tnio_test_golden)
