MODEL_FILES = \
	src/model/apply.c \
	src/model/books.c \
	src/model/books.h \
	src/model/curve.c \
	src/model/curve.h \
	src/model/defs.c \
	src/model/defs.h \
	src/model/incident.c \
	src/model/incident.h \
	src/model/model.c \
	src/model/model.h \
	src/model/moment.c \
	src/model/moment.h \
	src/model/names.c \
	src/model/names.h \
	src/model/pool.c \
	src/model/pool.h \
	src/model/record.h \
	src/model/request.c \
	src/model/request.h \
	src/model/segment.c \
	src/model/segment.h \
	src/model/tally.c \
	src/model/tally.h
