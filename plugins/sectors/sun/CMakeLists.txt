tnio_add_plugin(sun SOURCES sun.c)
