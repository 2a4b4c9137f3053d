c_tests += tests/plan/automatic tests/plan/refusals tests/plan/small_m
EXTRA_DIST += tests/plan/choices.sh tests/plan/choices.txt tests/plan/planned.h

script_tests += tests/plan/cost_model.sh
