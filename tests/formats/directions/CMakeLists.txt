if(NOT TARGET tnio_plugin_hdf5 OR NOT TARGET tnio_plugin_npz OR NOT TARGET tnio_plugin_cbor)
  return()
endif()

tnio_add_pytest(test_directions.py)
tnio_add_pytest(test_notes.py)
tnio_add_pytest(test_published.py)
