tnio_add_plugin(u1 SOURCES u1.c)
