nodist_man1_MANS = sm100emit.1
CLEANFILES += sm100emit.1
sm100emit.1: sm100emit$(EXEEXT) doc/man.sh
	$(AM_V_GEN)$(srcdir)/doc/man.sh >$@.new && mv $@.new $@

.PHONY: refresh-doc
refresh-doc: sm100emit$(EXEEXT) tests/config/key_list$(EXEEXT)
	$(AM_V_GEN)for page in $(srcdir)/doc/commands.md $(srcdir)/doc/config.md; do \
	    $(srcdir)/doc/refresh.sh $$page >page.new && mv page.new $$page || exit; \
	done
