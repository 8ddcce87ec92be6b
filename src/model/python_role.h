/* Whose a Python frame is, by its file and its function. */
#ifndef MEMTOP_MODEL_PYTHON_ROLE_H
#define MEMTOP_MODEL_PYTHON_ROLE_H

#include "model/defs.h"

#define OWN_MODULE "/memtop/__init__.py"

enum frame_role {
	FRAME_PLUMBING, /* the interpreter, dispatchers, decorators: folded away */
	FRAME_LIBRARY,
	FRAME_LAUNCHER, /* `python -c` or an installed command: the user's for want of better */
	FRAME_USER,
};

enum frame_role python_role(const struct defs *defs, const struct frame *frame);

#endif
