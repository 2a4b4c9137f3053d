c_tests += tests/emit/writer
