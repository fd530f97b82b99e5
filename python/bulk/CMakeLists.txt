# Only the Python package loads this, so it has no header, and builds without Python's.
add_library(tnio_python_bulk MODULE blocks.c bulk.c)
target_link_libraries(tnio_python_bulk PRIVATE tnio tnio_support)
set_target_properties(tnio_python_bulk PROPERTIES PREFIX "" OUTPUT_NAME tnio-python-bulk
  INSTALL_RPATH "$ORIGIN")
if(SKBUILD)
  install(TARGETS tnio_python_bulk LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
