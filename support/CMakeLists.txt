# Plumbing on top of libc and the public API. Each library that uses it gets its own hidden copy.
add_library(tnio_support STATIC buffer.c fail.c manifest.c text.c)
target_include_directories(tnio_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(tnio_support PUBLIC tnio_headers)
