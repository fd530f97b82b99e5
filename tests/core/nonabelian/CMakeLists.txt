foreach(area coupler fusion gauges trees)
  tnio_add_test(test_${area}.c)
endforeach()
target_sources(test_nonabelian_coupler PRIVATE
  "${PROJECT_SOURCE_DIR}/examples/plugins/fibonacci/fibonacci.c")
target_compile_definitions(test_nonabelian_coupler PRIVATE TNIO_STATIC_PLUGIN)
# Python cannot load a sanitized library.
if(NOT TNIO_SANITIZE)
  tnio_add_pytest(test_coefficients.py)
endif()
