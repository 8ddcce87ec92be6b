# The packages, the completions, and their tests.

EXTRA_DIST += .github packaging \
	$(patsubst $(top_srcdir)/%,%,$(wildcard $(addprefix $(top_srcdir)/tests/pack/,*.py *.sh *.c *.txt)))
