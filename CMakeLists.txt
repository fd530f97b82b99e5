cmake_minimum_required(VERSION 3.25)
project(tnio VERSION 0.1.0 LANGUAGES C)

option(TNIO_BUILD_TESTS "Build the tests" OFF)
option(TNIO_WERROR "Treat compiler warnings as errors" OFF)
set(TNIO_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wvla -Wformat=2
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    $<$<BOOL:${TNIO_WERROR}>:-Werror>)
if(TNIO_SANITIZE)
  add_compile_options(-fsanitize=${TNIO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TNIO_SANITIZE})
else()
  add_link_options(LINKER:-z,defs)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/Plugins.cmake)

add_library(tnio_headers INTERFACE)
target_include_directories(tnio_headers INTERFACE "${PROJECT_SOURCE_DIR}/include")

add_subdirectory(support)
add_subdirectory(core)
tnio_add_subdirectories(modules/*)
add_subdirectory(cli)
tnio_add_subdirectories(plugins/*/*)
add_subdirectory(examples)
add_subdirectory(bench)

if(TNIO_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
