if(NOT TARGET tnio_plugin_hdf5)
  return()
endif()

tnio_add_pytest(test_read.py)
tnio_add_pytest(test_damage.py)
tnio_add_pytest(test_write.py)
