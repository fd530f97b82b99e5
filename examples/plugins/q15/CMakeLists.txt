cmake_minimum_required(VERSION 3.20)
project(q15 LANGUAGES C)
enable_testing()

find_package(tnio REQUIRED)
tnio_add_plugin(q15 SOURCES q15.c)
target_link_libraries(q15 PRIVATE m)
