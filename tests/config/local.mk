c_tests += tests/config/fuzz tests/config/read tests/config/table
script_tests += tests/config/doc.sh
check_PROGRAMS += tests/config/key_list

.PHONY: refresh-doc
refresh-doc: tests/config/key_list$(EXEEXT)
	$(AM_V_GEN){ sed '/make refresh-doc/q' $(srcdir)/doc/config.md && tests/config/key_list; } \
	    >config.md.new && mv config.md.new $(srcdir)/doc/config.md
