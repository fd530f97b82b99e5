# Drawing that knows nothing of tensors, for any chart.
add_library(tnio_svg STATIC svg.c)
target_link_libraries(tnio_svg PUBLIC tnio_support m)

add_library(tnio_plot SHARED blocks.c bonds.c chain.c entropy.c matrix.c objects.c)
target_link_libraries(tnio_plot PUBLIC tnio PRIVATE tnio_mps tnio_svg)
set_target_properties(tnio_plot PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
