foreach(area bases blocks bytes chains networks documents numbers tables values physics_rules arguments
    outputs_by_hand abelian_sectors ieee_scalars narrow_scalars)
  tnio_add_test(test_${area}.c)
endforeach()
tnio_add_test(test_network_conversions.c tnio_test_random_objects)
tnio_add_pytest(test_scalar_casts.py)
add_test(NAME core_example COMMAND save-and-load "${CMAKE_CURRENT_BINARY_DIR}/rho.tnio")
set_tests_properties(core_example PROPERTIES
  PASS_REGULAR_EXPRESSION "has the block \\[\\[1, 2\\], \\[3, 4\\]\\]")
