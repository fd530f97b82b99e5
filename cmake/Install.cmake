# What belongs to no single target: headers, the CMake package, documents and the Debian package.
include(CMakePackageConfigHelpers)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/tnio")
install(DIRECTORY include/tnio TYPE INCLUDE)
install(TARGETS tnio_headers EXPORT tnio)
install(EXPORT tnio NAMESPACE tnio:: FILE tnioTargets.cmake DESTINATION "${package}")
write_basic_package_version_file(tnioConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/package/tnioConfig.cmake "${PROJECT_BINARY_DIR}/tnioConfigVersion.cmake"
  DESTINATION "${package}")
if(TNIO_BUNDLED_LICENSES)
  install(DIRECTORY "${TNIO_BUNDLED_LICENSES}/" DESTINATION "${TNIO_LICENSES}")
endif()
if(SKBUILD)
  return()
endif()

install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tnio authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The library, its headers and plugins, and the command tnio. It reads and writes
the files of TeNPy, ITensor, YASTN, tenet and ariadnetor.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
file(WRITE "${PROJECT_BINARY_DIR}/triggers" "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_BINARY_DIR}/triggers")
include(CPack)
