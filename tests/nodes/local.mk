# One job on several machines.

EXTRA_DIST += \
	bench/nodes.py \
	tests/nodes/cluster_jobs.py \
	tests/nodes/conftest.py \
	tests/nodes/install.sh \
	tests/nodes/sshd.py \
	tests/nodes/test_merged_reports.py \
	tests/nodes/test_placeholders.py \
	tests/nodes/test_ranks_screen.py \
	tests/nodes/test_through_ssh.py

if HAVE_CMOCKA
check_PROGRAMS += tests/nodes/ranks_test
TESTS += tests/nodes/ranks_test
tests_nodes_ranks_test_LDADD = $(UNIT_LIBS)
endif

# to move
ANALYSIS_FILES += \
	src/analysis/digest.c \
	src/analysis/digest.h \
	src/analysis/digest_codec.c \
	src/analysis/league.c \
	src/analysis/league.h \
	src/analysis/nodes.c \
	src/analysis/nodes.h
STORE_FILES += \
	src/store/parcel.c \
	src/store/parcel.h
EXPORT_FILES += \
	src/export/json_nodes.c \
	src/export/report_nodes.c \
	src/export/report_nodes.h \
	src/export/text_nodes.c
TUI_FILES += \
	src/nodes/address.c \
	src/nodes/address.h \
	src/nodes/cluster.c \
	src/nodes/cluster.h \
	src/nodes/link.c \
	src/nodes/link.h \
	src/nodes/messages.c \
	src/nodes/messages.h \
	src/nodes/node.c \
	src/nodes/node.h \
	src/nodes/ssh.c \
	src/nodes/ssh.h \
	src/tui/chrome.h \
	src/tui/ranks.c \
	src/tui/ranks.h \
	src/tui/ranks_draw.c \
	src/tui/ranks_keys.c \
	src/tui/ranks_run.c \
	src/tui/ranks_table.c \
	src/tui/whereabouts.c \
	src/tui/whereabouts.h
CLI_FILES += \
	src/cli/command_relay.c \
	src/cli/placeholders.c \
	src/cli/placeholders.h \
	src/cli/relay.c \
	src/cli/relay.h \
	src/cli/relay_detail.c \
	src/cli/remote.c \
	src/cli/remote.h \
	src/cli/show_nodes.c \
	src/cli/show_nodes.h \
	src/cli/subject_remote.c \
	src/cli/subjects.c \
	src/cli/subjects.h
