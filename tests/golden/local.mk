script_tests += \
    tests/golden/gpu.sh \
    tests/golden/ptxas.sh \
    tests/golden/sim.sh \
    tests/golden/text.sh
EXTRA_DIST += tests/golden/golden.sh ptx_golden

.PHONY: refresh-golden
refresh-golden: sm100emit$(EXEEXT)
	$(AM_V_GEN)for config in $(srcdir)/ptx_golden/*.cfg; do \
	    ./sm100emit --config "$$config" -o "$${config%.cfg}.ptx" || exit; \
	done
	$(AM_V_at)PATH=$$PWD:$$PATH $(srcdir)/tests/plan/choices.sh $(srcdir)/tests/plan/choices.txt \
	    >choices.new && mv choices.new $(srcdir)/tests/plan/choices.txt
