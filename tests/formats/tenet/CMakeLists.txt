if(NOT TARGET tnio_npz_framing)
  return()
endif()

tnio_add_test_program(list_blocks SOURCES list_blocks.c LIBRARIES tnio tnio_support)

tnio_add_test(test_write.c)
tnio_add_pytest(test_files.py)
