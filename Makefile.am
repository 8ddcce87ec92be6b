ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src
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
EXTRA_DIST = LICENSE README.md

TEST_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)

include src/hook/capture/local.mk
include src/local.mk
include sim/local.mk
