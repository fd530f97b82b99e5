tnio_add_plugin(peers SOURCES itensor.c plugin.c tenpy.c LIBRARIES tnio tnio_support)
