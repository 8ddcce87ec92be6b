# The packages, the completions, and their tests.

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completions/memtop
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completions/_memtop

EXTRA_DIST += .github packaging \
	$(patsubst $(top_srcdir)/%,%,$(wildcard $(addprefix $(top_srcdir)/tests/pack/,*.py *.sh *.c *.txt)))

# to move
TUI_FILES += src/tui/terminfo.c src/tui/terminfo.h
