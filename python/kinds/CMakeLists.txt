# Only the Python package loads this, so it has no header, and builds without Python's.
add_library(tnio_python_kinds MODULE kinds.c)
target_link_libraries(tnio_python_kinds PRIVATE tnio_support)
set_target_properties(tnio_python_kinds PROPERTIES PREFIX "" OUTPUT_NAME tnio-python-kinds)
if(SKBUILD)
  install(TARGETS tnio_python_kinds LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
