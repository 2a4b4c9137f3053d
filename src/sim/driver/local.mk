## Appends to libsim_la_SOURCES, and the sim command to sm100emit_SOURCES.
