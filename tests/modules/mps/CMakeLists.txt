add_library(tnio_test_mps STATIC states.c)
target_link_libraries(tnio_test_mps PUBLIC tnio_test_random_objects tnio_mps m)
tnio_add_test(test_canonical.c tnio_test_mps)
tnio_add_test(test_check.c tnio_test_mps)
tnio_add_test(test_overlap.c tnio_test_mps)
tnio_add_pytest(test_commands.py)
tnio_add_pytest(test_symmetries.py)
# Python cannot load a sanitized library.
if(NOT TNIO_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  tnio_add_pytest(test_multiplets.py)
  tnio_add_pytest(test_impose_symmetry.py)
  tnio_add_pytest(test_impose_charges.py)
  tnio_add_pytest(test_impose_options.py)
  tnio_add_pytest(test_impose_order.py)
  set_property(TEST mps_py_multiplets mps_py_impose_symmetry mps_py_impose_charges
    mps_py_impose_options mps_py_impose_order
    APPEND PROPERTY ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endif()
