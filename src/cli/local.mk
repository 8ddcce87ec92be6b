CLI_FILES = \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/command_attach.c \
	src/cli/command_demo.c \
	src/cli/command_ls.c \
	src/cli/command_report.c \
	src/cli/command_run.c \
	src/cli/job_options.c \
	src/cli/job_options.h \
	src/cli/jobs.c \
	src/cli/jobs.h \
	src/cli/launch.c \
	src/cli/launch.h \
	src/cli/option_values.c \
	src/cli/option_values.h \
	src/cli/places.c \
	src/cli/places.h \
	src/cli/program.c \
	src/cli/program.h \
	src/cli/show.c \
	src/cli/show.h \
	src/cli/supervise.c \
	src/cli/supervise.h \
	src/cli/title.c \
	src/cli/title.h
