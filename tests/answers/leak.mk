# Leaks.
ANALYSIS_FILES += src/analysis/leaks.h src/analysis/leak_leftovers.h src/analysis/diff.h
