# The cause of an OOM.
MODEL_FILES += src/model/carving.c src/model/carving.h src/model/evidence.c src/model/evidence.h
ANALYSIS_FILES += src/analysis/advice.c src/analysis/advice.h src/analysis/cause.c \
	src/analysis/cause.h src/analysis/cause_facts.c src/analysis/cause_facts.h \
	src/analysis/cause_words.c src/analysis/cause_words.h src/analysis/gaps.c src/analysis/gaps.h
COLLECTOR_FILES += src/collector/cgroup.c src/collector/cgroup.h src/collector/oom_killer.c \
	src/collector/oom_killer.h
