tnio_add_plugin(zn SOURCES zn.c)
