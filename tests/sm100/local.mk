c_tests += tests/sm100/planner
script_tests += tests/sm100/fields.sh tests/sm100/tuned_rows.sh
EXTRA_DIST += tests/sm100/tuned_rows.txt
