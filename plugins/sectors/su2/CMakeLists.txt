tnio_add_plugin(su2 SOURCES su2.c coefficients.c LIBRARIES m)
