# Python cannot load a sanitized library, so the package is tested in the plain build.
if(NOT TNIO_SANITIZE)
  foreach(name arrays attributes background bases files julia_files kind_faults kind_gauges kinds
      merge model network_pictures network_tools networks numbers on_demand overwrite parameters
      permissions pickles pickles_hostile plain qiskit restriction retention runs scales
      shrinking standard_values stored_networks symmetry_options trees turns while_open)
    tnio_add_pytest(test_${name}.py)
    set_property(TEST python_py_${name} APPEND PROPERTY
      ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  endforeach()
endif()
