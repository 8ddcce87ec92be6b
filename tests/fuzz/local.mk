# Fuzzers for what reads bytes that it cannot trust.
