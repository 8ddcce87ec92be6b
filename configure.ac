AC_PREREQ([2.69])
AC_INIT([memtop], [0.1.0])
AC_CONFIG_SRCDIR([src/ipc/wire.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*linux*|aarch64-*linux*], [],
	[AC_MSG_ERROR([memtop runs on Linux, on x86-64 and aarch64; this is $host])])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_MKDIR_P

AC_CHECK_TOOLS([PKG_CONFIG], [pkg-config pkgconf])
AS_IF([test -z "$PKG_CONFIG"],
	[AC_MSG_ERROR([pkg-config is missing. Install it with
    apt-get install pkg-config    (Debian, Ubuntu)
    dnf install pkgconf           (openEuler, Fedora)])])

MEMTOP_PACKAGE([NCURSES], [ncursesw], [libncurses-dev], [ncurses-devel])
MEMTOP_PACKAGE([EVENT], [libevent_core libevent_extra], [libevent-dev], [libevent-devel])
MEMTOP_PACKAGE([UNWIND], [libunwind], [libunwind-dev], [libunwind-devel])
MEMTOP_PACKAGE([DW], [libdw libelf], [libdw-dev], [elfutils-devel])
MEMTOP_PACKAGE([ZSTD], [libzstd], [libzstd-dev], [libzstd-devel])
MEMTOP_PACKAGE([JANSSON], [jansson], [libjansson-dev], [jansson-devel])
MEMTOP_PACKAGE([SQLITE], [sqlite3], [libsqlite3-dev], [sqlite-devel])
MEMTOP_REPORT_MISSING

# Only `make check` needs cmocka, so its absence stops that and not the build.
MEMTOP_PACKAGE([CMOCKA], [cmocka], [libcmocka-dev], [libcmocka-devel])
AM_CONDITIONAL([HAVE_CMOCKA], [test -z "$memtop_missing"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARN_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla"
WARN_CFLAGS="$WARN_CFLAGS -Wno-missing-field-initializers"
MEMTOP_CFLAG([WARN_CFLAGS], [-Wformat-truncation], [-Wno-format-truncation])
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers],
	[build memtop and the unit tests with ASan and UBSan (not what is loaded into a job)])])
AS_IF([test "$enable_sanitizers" = yes], [
	SAN_CFLAGS="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
	SAN_CFLAGS="$SAN_CFLAGS -fno-omit-frame-pointer"
	# As shared libraries, gcc's UBSan ignores log_path and its ASan refuses to follow a preload.
	MEMTOP_CFLAG([SAN_CFLAGS], [-static-libasan], [-static-libasan -static-libubsan])
])
AC_SUBST([SAN_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
