# One job on several machines.

EXTRA_DIST += \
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
