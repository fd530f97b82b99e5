# Drawing that knows nothing of tensors, for any chart.
add_library(tnio_svg STATIC svg.c)
target_link_libraries(tnio_svg PUBLIC tnio_support m)

tnio_add_library(tnio_plot DESCRIPTION "Pictures of tensors and chains"
  SOURCES blocks.c bonds.c chain.c entropy.c grid.c objects.c
  LIBRARIES tnio_mps tnio_svg)
