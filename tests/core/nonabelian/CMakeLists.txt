foreach(area fusion gauges trees)
  tnio_add_test(test_${area}.c)
endforeach()
