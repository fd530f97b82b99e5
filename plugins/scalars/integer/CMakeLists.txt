tnio_add_plugin(integer SOURCES integer.c)
