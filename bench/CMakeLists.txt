add_executable(bench-overlap overlap.c)
target_link_libraries(bench-overlap PRIVATE tnio_mps tnio_support m)
