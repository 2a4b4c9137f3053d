c_tests += tests/sim_driver/driver
script_tests += tests/sim_driver/command.sh
script_tests += tests/sim_driver/tcgen05.sh
