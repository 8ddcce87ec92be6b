include sim/cuda/local.mk
