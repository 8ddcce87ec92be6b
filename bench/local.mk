# Measurements, which no test depends on.

EXTRA_DIST += bench/attach.py
