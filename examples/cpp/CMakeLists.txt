cmake_minimum_required(VERSION 3.20)
project(product_state LANGUAGES CXX)

find_package(tnio REQUIRED COMPONENTS mps)
add_executable(product-state product_state.cpp)
target_compile_features(product-state PRIVATE cxx_std_17)
target_link_libraries(product-state PRIVATE tnio::mps)
