foreach(program write_archive write_document)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE tnio_npz_framing)
  set_target_properties(${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endforeach()

tnio_add_test(test_dense.c)
tnio_add_pytest(test_dense.py)
tnio_add_pytest(test_framing.py)
tnio_add_test(test_native.c)
tnio_add_pytest(test_native.py)
tnio_add_pytest(test_plain.py)
tnio_add_pytest(slow_sizes.py SLOW)
