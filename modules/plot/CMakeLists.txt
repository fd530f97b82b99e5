# Drawing that knows nothing of tensors, for any chart.
add_library(tnio_svg STATIC svg.c)
target_link_libraries(tnio_svg PUBLIC tnio_support m)

tnio_add_library(tnio_plot DESCRIPTION "Pictures of tensors, chains and networks"
  SOURCES blocks.c bonds.c chain.c entropy.c grid.c objects.c
    network/drawing.c network/graph.c network/layout.c network/pen.c network/picture.c
    network/positions.c network/stress.c
  LIBRARIES tnio_mps tnio_svg)
