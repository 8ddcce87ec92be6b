# What a job can use to tell memtop about itself. The launcher puts the module on its path.
include_HEADERS = include/memtop.h

pymoduledir = $(pkglibdir)/python/memtop
dist_pymodule_DATA = python/memtop/__init__.py python/memtop/py.typed
EXTRA_DIST += python/pyproject.toml

PYMODULE_COPIES = $(dist_pymodule_DATA:%=lib/memtop/%)
noinst_DATA += $(PYMODULE_COPIES)
CLEANFILES += $(PYMODULE_COPIES) lib/memtop/python/memtop/__pycache__/*.pyc

lib/memtop/python/%: $(top_srcdir)/python/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(INSTALL_DATA) $< $@
