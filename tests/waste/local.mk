# Operators, blocks' lives, waste, and step against step.

# to move
UTIL_FILES += src/util/patterns.h
MODEL_FILES += src/model/python_role.c src/model/python_role.h
