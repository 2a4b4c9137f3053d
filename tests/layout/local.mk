script_tests += tests/layout/layers.py
