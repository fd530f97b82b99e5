tnio_add_plugin(sites SOURCES itensor.c plugin.c tenpy.c LIBRARIES tnio tnio_support)
