# The cause of an OOM.
MODEL_FILES += src/model/carving.c src/model/carving.h src/model/evidence.c src/model/evidence.h
ANALYSIS_FILES += src/analysis/cause.h src/analysis/gaps.c src/analysis/gaps.h
