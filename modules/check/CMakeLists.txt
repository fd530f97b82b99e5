# The command links these too, and runs each check in a process of its own.
add_library(tnio_checks STATIC channels.c check.c couplings.c documents.c sample.c sectors.c)
target_link_libraries(tnio_checks PUBLIC tnio_support m)

tnio_add_library(tnio_check DESCRIPTION "Checks of sector kinds and their coupling data"
  SOURCES library.c
  LIBRARIES tnio_checks)
