# What the end-to-end tests need beside memtop itself.

EXTRA_DIST += tests/conftest.py tests/harness.py tests/e2e/test_simulator.py
