if(NOT TARGET tnio_plugin_hdf5 OR NOT TARGET tnio_plugin_npz OR NOT TARGET tnio_plugin_cbor)
  return()
endif()

tnio_add_pytest(test_chains.py)
tnio_add_pytest(test_datasets.py)
tnio_add_pytest(test_members.py)
