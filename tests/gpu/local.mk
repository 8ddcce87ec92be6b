include sim/cuda/local.mk
EXTRA_DIST += tests/gpu/simulated.py
