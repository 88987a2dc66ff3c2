AC_PREREQ([2.69])
AC_INIT([hem], [1.1.0])
AC_CONFIG_SRCDIR([include/hem.h])
AC_CONFIG_AUX_DIR([m4/aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

AC_PROG_CC
AC_OPENMP
HEM_FORTRAN
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

HEM_UCX
HEM_CUDA
HEM_PYTHON
HEM_MPI
AC_SEARCH_LIBS([dlopen], [dl])
HEM_OPTIONAL([VERBS], [verbs], [libibverbs])
HEM_OPTIONAL([PMIX], [pmix], [pmix])
HEM_OPTIONAL([HWLOC], [hwloc], [hwloc >= 2.1])
HEM_OPTIONAL([JANSSON], [jansson], [jansson])
HEM_OPTIONAL([PNG], [png], [libpng])
HEM_OPTIONAL([CHECK], [check], [check])
HEM_OPTIONAL([MPFR], [mpfr], [mpfr])

AS_IF([test "$have_hwloc$have_jansson$have_png" = yesyesyes], [have_tools=yes], [have_tools=no])
AM_CONDITIONAL([HAVE_TOOLS], [test $have_tools = yes])
AS_IF([test "$have_tools$have_check$have_mpfr" = yesyesyes], [have_tests=yes], [have_tests=no])
AM_CONDITIONAL([HAVE_TESTS], [test $have_tests = yes])

# Outside /usr, a program built by pkg-config would otherwise not find the library when it runs.
AS_IF([test "x$prefix" != x/usr], [AC_SUBST([PC_RPATH], ['-Wl,-rpath,${libdir}'])])

AC_CONFIG_FILES([Makefile hem.pc:src/hem.pc.in])
AC_CONFIG_FILES([hem-fortran.pc:src/fortran/hem-fortran.pc.in])
AC_OUTPUT

AC_MSG_NOTICE([hem $PACKAGE_VERSION
    UCX         $ucx_place
    CUDA        $have_cuda
    Fortran     $have_fortran
    Python      $have_python
    preload     for Open MPI: $have_openmpi, for MPICH and its kin: $have_mpich
    libibverbs  $have_verbs
    PMIx        $have_pmix (start-up under Open MPI's mpirun)
    hwloc       $have_hwloc (collectives that follow a node's caches)
    tools       $have_tools (hwloc, Jansson: $have_jansson, libpng: $have_png)
    tests       $have_tests (the tools, Check: $have_check, MPFR: $have_mpfr)])
