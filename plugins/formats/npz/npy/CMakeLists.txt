# The header of an NPY file, which the module run needs too.
add_library(tnio_npy STATIC header_parse.c header_write.c)
target_link_libraries(tnio_npy PUBLIC tnio_support)
