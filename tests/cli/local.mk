script_tests += tests/cli/emit.sh tests/cli/help.sh
