EXPORT_FILES = \
	src/export/json.c \
	src/export/json_stacks.c \
	src/export/json_stacks.h \
	src/export/json_timeline.c \
	src/export/json_timeline.h \
	src/export/json_value.c \
	src/export/json_value.h \
	src/export/report.c \
	src/export/report.h \
	src/export/text.c
