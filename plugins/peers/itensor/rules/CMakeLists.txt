# What the peer and the format `itensor` share.
if(TARGET tnio_hash)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(tnio_itensor_rules STATIC ${sources})
  target_link_libraries(tnio_itensor_rules PUBLIC tnio_support tnio_hash)
endif()
