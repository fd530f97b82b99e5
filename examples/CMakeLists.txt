add_executable(save-and-load save_and_load.c)
target_link_libraries(save-and-load PRIVATE tnio)
