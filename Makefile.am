ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wvla $(WERROR)
# Compiles a .cu file for a C program, which has no C++ library.
CUDA_COMPILE = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) $(NVCC_WERROR) \
	-Xcompiler -fPIC,-fno-exceptions,-fno-threadsafe-statics -c -o $@
# Takes two folders, and prints the way from the first to the second.
RELATIVE_TO = realpath --canonicalize-missing --no-symlinks --relative-to

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
CLEANFILES =
LONG_CHECKS =
TEST_EXTENSIONS = .sh
EXTRA_DIST = README.md bootstrap docs

include src/build.am
include examples/build.am

if HAVE_TOOLS
include tools/build.am
include tools/common/build.am
include tools/collbench/build.am
include tools/dev_query/build.am
include tools/pingpong/build.am
include tools/preload/build.am
include tools/run/build.am
include tools/stencil/build.am
# So that they find the library in an installation that has been moved.
BESIDE_LIBDIR = -Wl,-rpath,\$$ORIGIN/`$(RELATIVE_TO) $(bindir) $(libdir)`
hem_collbench_LDFLAGS = $(BESIDE_LIBDIR)
hem_pingpong_LDFLAGS = $(BESIDE_LIBDIR)
hem_stencil_LDFLAGS = $(BESIDE_LIBDIR)
ucx_dev_query_LDFLAGS = $(BESIDE_LIBDIR)
endif

if HAVE_TESTS
include tests/build.am
include tests/api/build.am
include tests/bench/build.am
include tests/boot/build.am
include tests/coll/build.am
include tests/discover/build.am
include tests/docs/build.am
include tests/embed/build.am
include tests/exact/build.am
include tests/faults/build.am
include tests/fortran/build.am
include tests/halo/build.am
include tests/gpu/build.am
include tests/one_sided/build.am
include tests/preload/build.am
include tests/profile/build.am
include tests/python/build.am
include tests/sites/build.am
include tests/surroundings/build.am
include tests/threads/build.am
include tests/hosts/build.am
include tests/tools/build.am
include tests/unit/build.am
include tests/verbs/build.am
endif

# The manual is installed with the examples, and with every other file that it links to.
LIST_MANUAL = cd $(top_srcdir) && { \
	ls README.md docs/*.* examples/*.[ch] examples/*.cu examples/*.f90 examples/*.py && \
	grep -oP '\]\(\K[\w./-]+(?=[^\w./:-])' README.md && \
	grep -ohP '\]\(\.\./\K[\w./-]+' docs/*.md; } | sort -u
install-data-local:
	for file in $$($(LIST_MANUAL)); do \
		to="$(DESTDIR)$(docdir)/$$file"; \
		$(MKDIR_P) "$${to%/*}" && $(INSTALL_DATA) $(top_srcdir)/$$file "$$to" || exit; \
	done
uninstall-local:
	for file in $$($(LIST_MANUAL)); do rm -f "$(DESTDIR)$(docdir)/$$file"; done

.PHONY: man-pages check-cluster check-launchers check-verbs check-long $(LONG_CHECKS)
check-long: $(LONG_CHECKS)
