STORE_FILES = \
	src/store/batch.c \
	src/store/batch.h \
	src/store/catalog.c \
	src/store/catalog.h \
	src/store/chunk.c \
	src/store/chunk.h \
	src/store/codec.c \
	src/store/codec.h \
	src/store/extent.c \
	src/store/extent.h \
	src/store/footprint.c \
	src/store/footprint.h \
	src/store/frame_names.c \
	src/store/frame_names.h \
	src/store/keyframe.c \
	src/store/keyframe.h \
	src/store/keyframe_defs.c \
	src/store/keyframe_defs.h \
	src/store/record_codec.c \
	src/store/record_codec.h \
	src/store/recorder.c \
	src/store/recorder.h \
	src/store/reel.c \
	src/store/reel.h \
	src/store/save.c \
	src/store/save.h \
	src/store/seeker.c \
	src/store/seeker.h \
	src/store/source.c \
	src/store/source.h \
	src/store/stream.c \
	src/store/stream.h
STORE_FILES += src/cli/subject.c src/cli/subject.h
