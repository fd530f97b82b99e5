if(NOT TARGET tnio_npz_framing)
  return()
endif()

add_executable(list_blocks list_blocks.c)
target_link_libraries(list_blocks PRIVATE tnio tnio_support)
set_target_properties(list_blocks PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

tnio_add_test(test_write.c)
tnio_add_pytest(test_files.py)
