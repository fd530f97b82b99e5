tnio_add_plugin(fz2 SOURCES fz2.c)
