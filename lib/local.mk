# The shared library. Automake links it as it would a program, from the program's own objects.

# The number in the soname changes only if the header's promise is broken.
SONAME = libebbtide.so.0
SOFILE = libebbtide.so.$(VERSION)

include_HEADERS = lib/ebbtide.h
EXTRA_DIST += lib/ebbtide.map

noinst_PROGRAMS = lib/libebbtide.so
lib_libebbtide_so_SOURCES = \
	lib/boundary.c lib/boundary.h \
	lib/connection.c lib/connection.h \
	lib/event.c \
	lib/listener.c \
	lib/rule_engine.c \
	lib/rule_settings.c lib/rule_settings.h \
	node/client/client.c node/client/document.c node/offline/rule_files.c
lib_libebbtide_so_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/lib/ebbtide.map
EXTRA_lib_libebbtide_so_DEPENDENCIES = lib/ebbtide.map

install-exec-local: lib/libebbtide.so$(EXEEXT)
	$(MKDIR_P) '$(DESTDIR)$(libdir)'
	$(INSTALL_PROGRAM) lib/libebbtide.so '$(DESTDIR)$(libdir)/$(SOFILE)'
	ln -sf $(SOFILE) '$(DESTDIR)$(libdir)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(libdir)/libebbtide.so'

uninstall-library:
	for file in $(SOFILE) $(SONAME) libebbtide.so; do rm -f '$(DESTDIR)$(libdir)/'$$file; done

.PHONY: uninstall-library

# These two use the library as a host does, through its soname.
HOST_OF_LIBRARY = -Wl,-rpath,'$(abs_builddir)/lib'
CLEANFILES += lib/$(SONAME)
lib/$(SONAME): lib/libebbtide.so$(EXEEXT)
	$(AM_V_GEN)ln -sf libebbtide.so $@

check_PROGRAMS += tests/unit/lib/test_library
tests_unit_lib_test_library_LDADD = lib/$(SONAME) $(CMOCKA_LIBS)
tests_unit_lib_test_library_LDFLAGS = $(HOST_OF_LIBRARY)
tests_unit_lib_test_library_DEPENDENCIES = lib/$(SONAME)

EXTRA_PROGRAMS += tests/system/library_host
tests_system_library_host_LDADD = lib/$(SONAME)
tests_system_library_host_LDFLAGS = $(HOST_OF_LIBRARY)
tests_system_library_host_DEPENDENCIES = lib/$(SONAME)
