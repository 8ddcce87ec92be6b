# Fuzzers for what reads bytes that it cannot trust.
include tests/unit/store_tests.mk
