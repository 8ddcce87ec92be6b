ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -I$(top_srcdir)/include $(CMOCKA_CFLAGS)
BASE_CFLAGS = -std=gnu11 -pthread $(WARN_CFLAGS)
# -fwrapv: sums of figures from a damaged recording may be nonsense, but not undefined.
AM_CFLAGS = $(BASE_CFLAGS) -fwrapv $(SAN_CFLAGS)

# Shared objects are linked as programs, into a lib/memtop that mirrors the installed one. Each is
# then a real file with an exact name and an $ORIGIN run path, in the build tree and after a move.
SHARED_CFLAGS = $(BASE_CFLAGS) -fPIC
SHARED_LINK_FLAGS = -shared -Wl,-z,defs

# The parts add to these.
bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
noinst_DATA =
check_PROGRAMS =
TESTS =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy LICENSE README.md docs examples pyproject.toml scripts \
	tests/project tests/recordings tests/requirements-torch.txt tests/requirements.txt

dist_man_MANS = man/memtop.1
dist_pkgdata_DATA = monitoring/alerts.yml
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = completions/memtop
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completions/_memtop

TEST_CFLAGS = $(AM_CFLAGS)

include src/hook/capture/local.mk
include src/local.mk
include python/local.mk
include sim/local.mk
include sim/cuda/local.mk
include tests/unit/local.mk
include tests/e2e/local.mk
include tests/tui/local.mk
include tests/harm/local.mk
include tests/fuzz/local.mk
include tests/jobs/local.mk
include tests/torch_npu/local.mk
include tests/answers/local.mk
include tests/memo/local.mk
include tests/metrics/local.mk
include tests/heap/local.mk
include tests/pack/local.mk
include tests/cuda/local.mk
include tests/gpu/local.mk
include tests/ops/local.mk
include tests/waste/local.mk
include tests/export/local.mk
include tests/nodes/local.mk
include bench/local.mk

if !HAVE_CMOCKA
check-local:
	@echo "The tests need cmocka. Install it, and run configure again:" >&2
	@echo "    apt-get install libcmocka-dev    (Debian, Ubuntu)" >&2
	@echo "    dnf install libcmocka-devel    (openEuler, Fedora)" >&2
	@exit 1
endif

dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' -name __pycache__ -prune -exec rm -r {} +
