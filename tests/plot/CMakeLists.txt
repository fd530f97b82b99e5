tnio_add_test(test_library.c tnio_plot tnio_svg)
tnio_add_pytest(test_pictures.py)

# A locale with a decimal comma, which few machines have installed.
set(locale "${CMAKE_CURRENT_BINARY_DIR}/de_DE")
add_custom_command(OUTPUT "${locale}/LC_NUMERIC" COMMAND localedef -i de_DE -f ISO-8859-1 "${locale}")
target_sources(test_plot_library PRIVATE "${locale}/LC_NUMERIC")
target_compile_definitions(test_plot_library PRIVATE TEST_LOCALES="${CMAKE_CURRENT_BINARY_DIR}")
