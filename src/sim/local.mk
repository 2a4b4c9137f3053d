## Appends to libsim_la_SOURCES.
