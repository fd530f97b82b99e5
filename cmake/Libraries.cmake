include(GNUInstallDirs)

file(WRITE "${PROJECT_BINARY_DIR}/exports.map" "{ global: tnio_*; local: *; };\n")
set(TNIO_EXPORTS "LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# For the licences of others' code that is compiled in or bundled.
if(SKBUILD)
  set(TNIO_LICENSES "${SKBUILD_METADATA_DIR}/licenses")
else()
  set(TNIO_LICENSES "${CMAKE_INSTALL_DOCDIR}/licenses")
endif()

# tnio_add_library(NAME DESCRIPTION text SOURCES file... [LIBRARIES target...] [BASE module]
#                  [SHARED_ONLY])
# Builds and installs the core (NAME tnio) or a module (tnio_NAME), with its pkg-config file.
# SHARED_ONLY keeps it out of the static library.
function(tnio_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "SHARED_ONLY" "DESCRIPTION;BASE" "SOURCES;LIBRARIES")
  add_library(${name} SHARED ${library_SOURCES})
  string(REPLACE "tnio_" "" short_name ${name})
  if(name STREQUAL tnio)
    target_link_libraries(${name} PUBLIC tnio_headers)
  else()
    target_link_libraries(${name} PUBLIC tnio ${library_BASE})
    string(JOIN " " requires tnio ${library_BASE})
  endif()
  target_link_libraries(${name} PRIVATE ${library_LIBRARIES})
  target_link_options(${name} PRIVATE ${TNIO_EXPORTS})
  set_target_properties(${name} PROPERTIES
    SOVERSION 0 EXPORT_NAME ${short_name} INSTALL_RPATH "$ORIGIN")
  tnio_note_parts(${name} ${library_LIBRARIES})
  if(NOT library_SHARED_ONLY)
    set_property(GLOBAL APPEND PROPERTY TNIO_LIBRARIES ${name})
  endif()

  if(SKBUILD)
    # A wheel has no links, and a copy would be a second core.
    install(TARGETS ${name} EXPORT tnio LIBRARY NAMELINK_SKIP)
    set(link -l:lib${name}.so.0)
  else()
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION})
    install(TARGETS ${name} EXPORT tnio)
    set(link -l${name})
  endif()
  tnio_install_pkg_config(${name} "${library_DESCRIPTION}" "${requires}" ${link})
endfunction()

function(tnio_install_pkg_config name description requires link)
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/package/library.pc.in" ${name}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  # The loader knows /usr, and in a run path it would come before the program's own directories.
  string(CONFIGURE [[
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
      set(file "$ENV{DESTDIR}/usr/@CMAKE_INSTALL_LIBDIR@/pkgconfig/@name@.pc")
      execute_process(COMMAND sed -i "s/ -Wl,-rpath,[^ ]*//" "${file}")
    endif()]] code @ONLY)
  install(CODE "${code}")
endfunction()

# Records on `target` the project's archives and the system's libraries that it links, for the
# static library. Imported targets are known only in the directory that found them.
function(tnio_note_parts target)
  foreach(item IN LISTS ARGN)
    if(NOT TARGET "${item}")
      set_property(TARGET ${target} APPEND PROPERTY TNIO_SYSTEM_LIBRARIES "${item}")
      # CMake leaves directories of the checkout out of the run path.
      cmake_path(IS_PREFIX PROJECT_SOURCE_DIR "${item}" is_in_checkout)
      if(is_in_checkout)
        cmake_path(GET item PARENT_PATH directory)
        set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "${directory}")
      endif()
      continue()
    endif()
    get_property(type TARGET ${item} PROPERTY TYPE)
    get_property(is_imported TARGET ${item} PROPERTY IMPORTED)
    set(further "")
    if(type STREQUAL INTERFACE_LIBRARY)
      get_property(further TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
    elseif(is_imported)
      get_property(further TARGET ${item} PROPERTY LOCATION)
    elseif(type STREQUAL STATIC_LIBRARY)
      set_property(TARGET ${target} APPEND PROPERTY TNIO_ARCHIVES ${item})
      get_property(further TARGET ${item} PROPERTY LINK_LIBRARIES)
    endif()
    tnio_note_parts(${target} ${further})
  endforeach()
endfunction()
