check_PROGRAMS += tests/fingerprint/corpus tests/fingerprint/digest
tests_fingerprint_corpus_SOURCES = tests/fingerprint/corpus.c $(draw_sources)
script_tests += tests/fingerprint/names.sh
