tnio_add_pytest(test_bench.py)
