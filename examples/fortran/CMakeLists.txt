cmake_minimum_required(VERSION 3.20)
project(save_and_load LANGUAGES Fortran)

find_package(tnio REQUIRED)
add_executable(save-and-load tnio_calls.f90 save_and_load.f90)
target_link_libraries(save-and-load PRIVATE tnio::tnio)
