cmake_minimum_required(VERSION 3.20)
project(flat LANGUAGES C)
enable_testing()

find_package(tnio REQUIRED)
tnio_add_plugin(flat LINKED SOURCES flat.c)
