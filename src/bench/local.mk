## Appends to libcheck_la_SOURCES, and its commands to sm100emit_SOURCES.
