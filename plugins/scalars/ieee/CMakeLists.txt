tnio_add_plugin(ieee SOURCES ieee.c)
