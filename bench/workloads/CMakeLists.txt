# What `tnio bench` and the programs of bench/ save and load.
add_library(tnio_workloads STATIC workloads.c)
target_link_libraries(tnio_workloads PUBLIC tnio_support m)
