#ifndef MEMTOP_UTIL_CXXNAME_H
#define MEMTOP_UTIL_CXXNAME_H

/*
 * A demangled name as people say it: no return type, parameters or qualifiers, and "<>" for
 * template arguments. The caller frees it.
 */
char *cxxname_shorten(const char *demangled);

#endif
