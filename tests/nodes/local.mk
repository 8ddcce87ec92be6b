# to move
ANALYSIS_FILES += \
	src/analysis/nodes.c \
	src/analysis/nodes.h
CLI_FILES += \
	src/cli/subjects.c \
	src/cli/subjects.h
