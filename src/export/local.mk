EXPORT_FILES = \
	src/export/json.c \
	src/export/json_device.c \
	src/export/json_device.h \
	src/export/json_incident.c \
	src/export/json_incident.h \
	src/export/json_stacks.c \
	src/export/json_stacks.h \
	src/export/json_timeline.c \
	src/export/json_timeline.h \
	src/export/json_value.c \
	src/export/json_value.h \
	src/export/report.c \
	src/export/report.h \
	src/export/text.c \
	src/export/text_incident.c \
	src/export/text_parts.h \
	src/export/text_timeline.c \
	src/export/writer.c \
	src/export/writer.h
