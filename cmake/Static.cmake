# libtnio_static.a: the core, the modules and the plugins in TNIO_STATIC_PLUGINS. Each is first
# linked into one object that shows only its tnio_* names, as its shared library would.

set(directory "${PROJECT_BINARY_DIR}/static")
set(declarations "")
set(entries "")
get_property(parts GLOBAL PROPERTY TNIO_LIBRARIES)
# Without the plugin sites, legs would lose their bases.
list(APPEND TNIO_STATIC_PLUGINS sites)
list(REMOVE_DUPLICATES TNIO_STATIC_PLUGINS)
foreach(name IN LISTS TNIO_STATIC_PLUGINS)
  if(name MATCHES "^(lapack$|parquet)" OR NOT TARGET tnio_plugin_${name})
    message(FATAL_ERROR "TNIO_STATIC_PLUGINS: \"${name}\" is not a plugin of this build, or is "
      "lapack, parquet or parquet_python, which need files of their own")
  endif()
  list(APPEND parts tnio_plugin_${name})
  string(APPEND declarations "const tnio_plugin *tnio_plugin_${name}_v1(void);\n")
  string(APPEND entries "tnio_plugin_${name}_v1, ")
endforeach()
list(REMOVE_DUPLICATES parts)

file(CONFIGURE OUTPUT "${directory}/linked.c" CONTENT [[
#include "core/context/context.h"
#include "support/private.h"
@declarations@
const tnio_plugin *linked_plugin(int64_t index) {
    static const tnio_plugin *(*const entries[])(void) = {@entries@};
    return index < COUNT_OF(entries) ? entries[index]() : NULL;
}
/* glibc passes the arguments. This comes before the program's own constructors. */
__attribute__((constructor(101))) static void serve_as_helper(int argc, char **argv) {
    tnio_private_helper_main(argc, argv);
}
]] @ONLY)
add_library(tnio_linked OBJECT "${directory}/linked.c")
target_link_libraries(tnio_linked PRIVATE tnio_support)

set(members "")
set(system_libraries "")
foreach(part IN LISTS parts)
  get_property(archives TARGET ${part} PROPERTY TNIO_ARCHIVES)
  get_property(needed TARGET ${part} PROPERTY TNIO_SYSTEM_LIBRARIES)
  list(APPEND system_libraries ${needed})
  list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
  set(objects $<TARGET_OBJECTS:${part}>)
  if(part STREQUAL tnio)
    list(APPEND objects $<TARGET_OBJECTS:tnio_linked>)
  endif()
  add_custom_command(OUTPUT "${directory}/${part}.o" DEPENDS ${part} tnio_linked ${objects}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${part}.o ${objects}
            -Wl,--start-group ${archives} -Wl,--end-group
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym tnio_plugin_v1=${part}_v1 -w -G "tnio_*" ${part}.o
    WORKING_DIRECTORY "${directory}" COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND members "${directory}/${part}.o")
endforeach()
list(REMOVE_DUPLICATES system_libraries)

add_library(tnio_static STATIC ${members})
target_link_libraries(tnio_static INTERFACE tnio_headers ${system_libraries})
set_target_properties(tnio_static PROPERTIES LINKER_LANGUAGE C EXPORT_NAME static
  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

add_executable(tnio-static $<TARGET_OBJECTS:tnio_commands>)
target_link_libraries(tnio-static PRIVATE tnio_workloads tnio_checks tnio_static tnio_svg tnio_support m)

install(TARGETS tnio_static EXPORT tnio)
install(TARGETS tnio-static)
list(TRANSFORM system_libraries REPLACE "^([^/-].*)" "-l\\1")
list(JOIN system_libraries " " system_libraries)
tnio_install_pkg_config(tnio_static "tnio with its modules and some plugins, in one archive" ""
  "-ltnio_static ${system_libraries}")
