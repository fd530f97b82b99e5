if(NOT TARGET tnio_hash)
  tnio_skip("the itensor plugin" "xxHash 0.8 is missing (libxxhash-dev)")
  return()
endif()

tnio_add_plugin(itensor SOURCES plugin.c LIBRARIES tnio tnio_itensor_rules tnio_support tnio_hash)
