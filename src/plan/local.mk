## Appends to libinternal_la_SOURCES.
