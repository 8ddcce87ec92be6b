# Jobs of many processes, and viewers that come and go.

EXTRA_DIST += \
	tests/jobs/console.py \
	tests/jobs/test_attach.py \
	tests/jobs/test_control.py \
	tests/jobs/test_launches.py \
	tests/jobs/test_processes.py \
	tests/jobs/test_signals.py
