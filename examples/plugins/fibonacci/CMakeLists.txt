cmake_minimum_required(VERSION 3.20)
project(fibonacci LANGUAGES C)
enable_testing()

find_package(tnio REQUIRED)
tnio_add_plugin(fibonacci SOURCES fibonacci.c)
