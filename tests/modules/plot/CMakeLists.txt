tnio_add_test(test_library.c tnio_plot tnio_svg)
tnio_add_pytest(test_pictures.py)
tnio_use_comma_locale(test_plot_library)
