tnio_add_plugin(half SOURCES half.c)
