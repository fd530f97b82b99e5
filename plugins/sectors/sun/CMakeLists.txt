tnio_add_plugin(sun SOURCES sun.c coefficients.c ladder.c multiplet.c ../su2/coefficients.c
  LIBRARIES m)
