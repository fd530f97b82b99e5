if(NOT TARGET tnio_hash)
  tnio_skip("the itensor plugin" "xxHash 0.8 is missing (libxxhash-dev)")
  return()
endif()

# The format `itensor` follows these rules too.
file(GLOB rules CONFIGURE_DEPENDS rules/*.c)
add_library(tnio_itensor_rules STATIC ${rules})
target_link_libraries(tnio_itensor_rules PUBLIC tnio_support tnio_hash)

tnio_add_plugin(itensor SOURCES plugin.c LIBRARIES tnio tnio_itensor_rules tnio_support tnio_hash)
