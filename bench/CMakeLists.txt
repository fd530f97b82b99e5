add_executable(bench-overlap overlap.c)
target_link_libraries(bench-overlap PRIVATE tnio_mps tnio_support m)

if(TARGET tnio_run)
  add_executable(bench-flush flush.c)
  target_link_libraries(bench-flush PRIVATE tnio_run tnio_support)
  add_executable(bench-checkpoints checkpoints.c)
  target_link_libraries(bench-checkpoints PRIVATE tnio_workloads tnio_run tnio_support)
endif()

add_executable(bench-workload workload.c)
target_link_libraries(bench-workload PRIVATE tnio_workloads tnio)

add_library(bench-network MODULE network.c)
set_target_properties(bench-network PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(bench-network PRIVATE ${CMAKE_DL_LIBS})
