# HEM_UCX: finds UCX 1.13 or later, under --with-ucx=DIR or on the compiler's own paths.
AC_DEFUN([HEM_UCX], [
AC_ARG_WITH([ucx], [AS_HELP_STRING([--with-ucx=DIR], [use the UCX installed under DIR])])
AS_CASE([$with_ucx],
    [no], [AC_MSG_ERROR([hem cannot be built without UCX])],
    [yes|""], [ucx_place="on the compiler's paths"],
    [ucx_place="under $with_ucx"
     AS_IF([test -f "$with_ucx/include/ucp/api/ucp.h"], [],
         [AC_MSG_ERROR([$with_ucx/include/ucp/api/ucp.h does not exist: give UCX's prefix])])
     ucx_libdir=$with_ucx/lib
     AS_IF([test -f "$with_ucx/lib64/libucp.so"], [ucx_libdir=$with_ucx/lib64])
     UCX_CFLAGS="-isystem $with_ucx/include"
     UCX_LIBS="-L$ucx_libdir -Wl,-rpath,$ucx_libdir"
     # libtool drops the path on its way through an archive, and the system's UCX would be loaded.
     LDFLAGS="$LDFLAGS -Wl,-rpath,$ucx_libdir"])
UCX_LIBS="$UCX_LIBS -lucp -luct -lucs"
hem_saved_cppflags=$CPPFLAGS hem_saved_libs=$LIBS
CPPFLAGS="$CPPFLAGS $UCX_CFLAGS" LIBS="$LIBS $UCX_LIBS"
AC_MSG_CHECKING([for UCX 1.13 or later])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <ucp/api/ucp.h>
#if UCP_API_VERSION < UCP_VERSION(1, 13)
#error too old
#endif]], [[ucp_get_version_string();]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([no UCX 1.13 or later $ucx_place: install libucx-dev or give --with-ucx=DIR])])
CPPFLAGS=$hem_saved_cppflags LIBS=$hem_saved_libs
AC_SUBST([UCX_CFLAGS])
AC_SUBST([UCX_LIBS])
])

# HEM_OPTIONAL(NAME, name, MODULE): uses a pkg-config module if it is there. --with-name insists on
# it and --without-name leaves it out. Sets NAME_CFLAGS, NAME_LIBS, have_name and HAVE_NAME.
AC_DEFUN([HEM_OPTIONAL], [
AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [do not use $3])])
have_$2=no
AS_IF([test "x$with_$2" != xno],
    [PKG_CHECK_MODULES([$1], [$3],
        [have_$2=yes
         AC_DEFINE([HAVE_$1], [1], [$3 is there])],
        [AS_IF([test -n "$with_$2"], [AC_MSG_ERROR([pkg-config does not find $3])])])])
])

# HEM_CUDA: builds the CUDA module if nvcc is there. --with-cuda insists on it, and --without-cuda
# leaves it out. Sets have_cuda and the conditional HAVE_CUDA.
AC_DEFUN([HEM_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [do not build the CUDA module])])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [its flags; by default it compiles for every major architecture])
: "${NVCCFLAGS=-O2 -arch=all-major --threads 0}"
have_cuda=no
AS_IF([test "x$with_cuda" != xno],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])
     AS_IF([test -n "$NVCC"], [have_cuda=yes],
         [test -n "$with_cuda"], [AC_MSG_ERROR([nvcc is not on the PATH: set NVCC])])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([NVCC_WERROR], ['-Werror all-warnings'])])
dnl For programs that the C compiler links. nvcc tells where its runtime lies.
AS_IF([test $have_cuda = yes],
    [cuda_folders=`$NVCC --dryrun conftest.o 2>&1 | sed -n 's/^.. LIBRARIES=//p' | tr -d '"'`
     AC_SUBST([CUDA_LIBS], ["$cuda_folders -lcudart_static -ldl -lrt"])])
AM_CONDITIONAL([HAVE_CUDA], [test $have_cuda = yes])
])

# HEM_FORTRAN: builds the Fortran module if there is a compiler for it. --with-fortran insists on
# it, and --without-fortran leaves it out. Sets have_fortran and the conditional HAVE_FORTRAN.
AC_DEFUN([HEM_FORTRAN], [
AC_ARG_WITH([fortran], [AS_HELP_STRING([--without-fortran], [do not build the Fortran module])])
have_fortran=no
AC_REQUIRE([AC_PROG_FC])
AS_IF([test "x$with_fortran" = xno], [FC=no])
AS_IF([test -n "$FC" && test "$FC" != no], [
    AS_IF([$FC --version 2>/dev/null | grep -q 'flang version'],
        [# Descriptors differ, so flang's header has to come before the one that GCC has.
         FORTRAN_CFLAGS="-isystem $($FC -print-resource-dir)/../../../include/flang"
         hem_flang=yes],
        [test "x$ac_cv_fc_compiler_gnu" = xyes],
        [FORTRAN_WARNINGS="-std=f2018 -Wall -Wextra -Wno-compare-reals $WERROR"
         FORTRAN_CFLAGS="-idirafter $($FC -print-file-name=include)"])
    AC_MSG_CHECKING([whether $FC passes Fortran 2018 arrays to C])
    AC_LANG_PUSH([Fortran])
    AC_LINK_IFELSE([[
      subroutine s(a, b) bind(C)
      real, pointer, intent(in) :: a(..)
      character(*) :: b
      select rank (a)
      end select
      end
      print *
      end]], [have_fortran=yes])
    AC_LANG_POP([Fortran])
    hem_saved_cppflags=$CPPFLAGS CPPFLAGS="$CPPFLAGS $FORTRAN_CFLAGS ${hem_flang:+-DHEM_FLANG}"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <ISO_Fortran_binding.h>
#if defined HEM_FLANG && !defined CFI_type_half_float
#error this is not the header of flang
#endif]])], [], [have_fortran=no])
    CPPFLAGS=$hem_saved_cppflags
    AC_MSG_RESULT([$have_fortran])])
AS_IF([test $have_fortran = no],
    [FC=no
     AS_IF([test "x$with_fortran" = xyes],
         [AC_MSG_ERROR([no Fortran 2018 compiler: install gfortran 12 or flang 22, or set FC])])])
AC_SUBST([FORTRAN_WARNINGS])
AC_SUBST([FORTRAN_CFLAGS])
AM_CONDITIONAL([HAVE_FORTRAN], [test $have_fortran = yes])
])

# HEM_PYTHON: builds the Python package if Python 3.11 or later is there with its headers.
# --with-python insists on it, and --without-python leaves it out. Sets have_python and the
# conditional HAVE_PYTHON.
AC_DEFUN([HEM_PYTHON], [
AC_ARG_WITH([python], [AS_HELP_STRING([--without-python], [do not build the Python package])])
AC_ARG_VAR([PYTHON], [Python interpreter])
have_python=no
AS_IF([test "x$with_python" != xno && test "x$cross_compiling" != xyes],
    [AC_PATH_PROG([PYTHON], [python3])
     PYTHON_INCLUDE=`"$PYTHON" -c 'import sys, sysconfig
print(sysconfig.get_path("include") if sys.version_info >= (3, 11) else "")' 2>/dev/null`
     AS_IF([test -f "$PYTHON_INCLUDE/Python.h"], [have_python=yes],
         [test -n "$with_python"],
         [AC_MSG_ERROR([there is no Python 3.11 or later with its headers: install python3-dev])])])
AC_SUBST([PYTHON_INCLUDE])
AM_CONDITIONAL([HAVE_PYTHON], [test $have_python = yes])
])

# HEM_MPI: finds the header of each of the two ABIs, by the first of the compilers in $MPICC that has
# it. Sets have_openmpi, OPENMPI_CPPFLAGS and the conditional HAVE_OPENMPI, and the same for MPICH.
AC_DEFUN([HEM_MPI], [
AC_ARG_VAR([MPICC], [MPI's C compilers, whose headers the preload is built with])
have_openmpi=no have_mpich=no
AS_IF([test "x$cross_compiling" = xyes], [: "${MPICC=}"])
printf '%s\n' '@%:@include <mpi.h>' 'abi OPEN_MPI MPICH_NUMVERSION' >conftest.c
for mpicc in ${MPICC-mpicc mpicc.openmpi mpicc.mpich mpiicx cc}; do
    $mpicc -E conftest.c >conftest.i 2>/dev/null || continue
    folder=`sed -n 's|^. 1 "\(.*\)/mpi\.h".*|\1|p' conftest.i | sed 1q`
    AS_CASE([$have_openmpi/$have_mpich/`sed -n '/^abi/,$p' conftest.i | grep -v '^@%:@' | tr -d ' \n'`],
        [no/*/abi1*], [have_openmpi=yes OPENMPI_CPPFLAGS="-isystem $folder"],
        [*/no/abiOPEN_MPI[[0-9]]*], [have_mpich=yes MPICH_CPPFLAGS="-isystem $folder"])
done
rm -f conftest.c conftest.i
AC_SUBST([OPENMPI_CPPFLAGS])
AC_SUBST([MPICH_CPPFLAGS])
AM_CONDITIONAL([HAVE_OPENMPI], [test $have_openmpi = yes])
AM_CONDITIONAL([HAVE_MPICH], [test $have_mpich = yes])
])
