pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
# cmocka 1 lacks what cmocka 2 recommends. Release 2.0 misspells the macro.
add_compile_definitions(CMOCKA_DISABLE_DEPRECATION_WARNINGS CMOCKA_DISABLE_DEPRECTATION_WARNINGS)
set(TNIO_TEST_PYTHON python3 CACHE STRING "A Python with pytest and NumPy")

# LeakSanitizer guesses the extent of a loaded library's thread-local block from its address, and
# crashes on a wrong guess. The libraries under libhdf5 have such blocks.
set(asan_options ASAN_OPTIONS=intercept_tls_get_addr=0)

# tnio_add_test_program(NAME SOURCES file... LIBRARIES target...): built into tests/bin.
function(tnio_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${program_SOURCES})
  target_link_libraries(${name} PRIVATE ${program_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
endfunction()

# tnio_add_test(FILE.c [library...]): a cmocka program. It may use tests/support/ and TEST_DATA.
function(tnio_add_test source)
  get_filename_component(area "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  get_filename_component(stem "${source}" NAME_WE)
  string(REGEX REPLACE "^test_" "${area}_" name "${stem}")
  tnio_add_test_program(test_${name} SOURCES "${source}" LIBRARIES tnio_test_support ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${asan_options}")
endfunction()

# tnio_add_pytest(FILE.py [SLOW]): tests of the command line, with the fixtures of conftest.py.
# Slow ones exist only for `ctest -C slow -L slow`, and none for another machine.
function(tnio_add_pytest source)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  get_filename_component(area "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  get_filename_component(stem "${source}" NAME_WE)
  string(REGEX REPLACE "^test_" "${area}_py_" name "${stem}")
  if("SLOW" IN_LIST ARGN)
    set(only CONFIGURATIONS slow)
    set(labels LABELS slow)
  endif()
  add_test(NAME ${name} ${only} COMMAND "${TNIO_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider
    "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ${labels}
    ENVIRONMENT "${asan_options};TNIO_BUILD=${PROJECT_BINARY_DIR};TNIO_SANITIZE=${TNIO_SANITIZE}")
endfunction()

# Gives a test the locale `comma`, which has a decimal comma, in the directory TEST_LOCALES. Few
# systems have the sources of real ones. localedef exits with 1 for the categories that it lacks.
set(locales "${CMAKE_CURRENT_BINARY_DIR}")
add_custom_command(OUTPUT "${locales}/comma/LC_NUMERIC" VERBATIM
  COMMAND sh -c [[localedef --quiet -c -i ./comma.locale -f ./comma.charmap "$0" || test $? = 1]]
          "${locales}/comma"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/support")
add_custom_target(tnio_test_locale DEPENDS "${locales}/comma/LC_NUMERIC")
function(tnio_use_comma_locale target)
  add_dependencies(${target} tnio_test_locale)
  target_compile_definitions(${target} PRIVATE TEST_LOCALES="${locales}")
endfunction()

# An area is one directory, without those below it.
if(TNIO_TEST_AREAS)
  foreach(area support ${TNIO_TEST_AREAS})
    add_subdirectory(${area})
  endforeach()
else()
  tnio_add_subdirectories(*)
  tnio_add_subdirectories(*/*)
endif()
