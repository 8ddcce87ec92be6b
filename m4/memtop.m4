# MEMTOP_PACKAGE(PREFIX, MODULES, DEBIAN-PACKAGE, RPM-PACKAGE)
# Sets PREFIX_CFLAGS and PREFIX_LIBS, or notes the package for MEMTOP_REPORT_MISSING.
AC_DEFUN([MEMTOP_PACKAGE], [
	AC_MSG_CHECKING([for $2])
	AS_IF([$PKG_CONFIG --exists $2], [
		$1_CFLAGS=`$PKG_CONFIG --cflags $2`
		$1_LIBS=`$PKG_CONFIG --libs $2`
		AC_MSG_RESULT([yes])
	], [
		memtop_missing="$memtop_missing $2"
		memtop_debs="$memtop_debs $3"
		memtop_rpms="$memtop_rpms $4"
		AC_MSG_RESULT([no])
	])
	AC_SUBST([$1_CFLAGS])
	AC_SUBST([$1_LIBS])
])

# Stops with every missing package in one message, so that one install is enough.
AC_DEFUN([MEMTOP_REPORT_MISSING], [
	AS_IF([test -n "$memtop_missing"], [AC_MSG_ERROR([missing:$memtop_missing. Install with
    apt-get install$memtop_debs    (Debian, Ubuntu)
    dnf install$memtop_rpms    (openEuler, Fedora)
or run scripts/quickstart, which does that for you.])])
])

# MEMTOP_CFLAG(VARIABLE, PROBE, FLAG): adds FLAG to VARIABLE if the compiler knows PROBE.
AC_DEFUN([MEMTOP_CFLAG], [
	AC_MSG_CHECKING([whether $CC knows $2])
	memtop_saved_cflags=$CFLAGS
	CFLAGS="$CFLAGS -Werror $2"
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [])],
		[$1="$$1 $3"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	CFLAGS=$memtop_saved_cflags
])
