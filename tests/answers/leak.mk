# Leaks.
MODEL_FILES += src/model/trend_climb.c src/model/trend_climb.h
ANALYSIS_FILES += src/analysis/leaks.c src/analysis/leaks.h src/analysis/leak_forecast.c \
	src/analysis/leak_leftovers.c src/analysis/leak_leftovers.h src/analysis/leak_rule.c \
	src/analysis/leak_rule.h src/analysis/diff.h
