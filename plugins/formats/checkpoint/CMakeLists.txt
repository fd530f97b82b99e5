if(TARGET tnio_run)
  tnio_add_plugin(checkpoint SOURCES checkpoint.c LIBRARIES tnio_run tnio_support)
endif()
