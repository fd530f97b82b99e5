tnio_add_pytest(test_limits.py)
