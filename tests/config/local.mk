c_tests += tests/config/fuzz tests/config/read tests/config/table
check_PROGRAMS += tests/config/key_list
