if(NOT TARGET tnio_plugin_hdf5 OR NOT TARGET tnio_plugin_npz)
  return()
endif()

tnio_add_pytest(test_read.py)
tnio_add_pytest(test_damage.py)
if(TARGET tnio_plugin_lapack)
  tnio_add_pytest(test_write.py)
endif()
