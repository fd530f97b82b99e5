set(example "${PROJECT_SOURCE_DIR}/examples/ground_state")
tnio_add_test(test_chacha20.c)
target_sources(test_example_chacha20 PRIVATE "${example}/chacha20.c")

tnio_add_test_program(kill_before SOURCES kill_before.c LIBRARIES tnio_support)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.py)
foreach(test IN LISTS tests)
  tnio_add_pytest("${test}")
endforeach()
