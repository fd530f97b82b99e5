# It needs neither Python nor Arrow until it runs.
tnio_add_plugin(parquet_python SOURCES plugin.c helper.c LIBRARIES tnio tnio_support ${CMAKE_DL_LIBS})
configure_file(parquet_python.py "${PROJECT_BINARY_DIR}/lib/tnio/parquet_python.py" COPYONLY)
install(FILES parquet_python.py DESTINATION "${CMAKE_INSTALL_LIBDIR}/tnio")
