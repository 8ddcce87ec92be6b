include sim/cuda/local.mk
EXTRA_DIST += tests/gpu/simulated.py

# to move
COLLECTOR_FILES += src/collector/cuda/nvml.c src/collector/monitor.c
