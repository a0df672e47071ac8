libebbtide_a_SOURCES += \
	wsdl/call.c wsdl/call.h \
	wsdl/documents.c wsdl/documents.h \
	wsdl/hid.c wsdl/hid.h \
	wsdl/multiref.c wsdl/multiref.h \
	wsdl/reply.c wsdl/reply.h \
	wsdl/screen.c wsdl/screen.h \
	wsdl/values.c wsdl/values.h \
	wsdl/xml.c wsdl/xml.h

wsdldir = $(pkgdatadir)/wsdl
dist_wsdl_DATA = wsdl/ALEService.wsdl wsdl/EventManager.wsdl wsdl/EventSubscriber.wsdl \
	wsdl/NetworkManager.wsdl wsdl/OntologyService.wsdl wsdl/RuleRepository.wsdl

WSDL_GENERATED = wsdl/ALEService.c wsdl/EventManager.c wsdl/EventSubscriber.c \
	wsdl/NetworkManager.c wsdl/OntologyService.c wsdl/RuleRepository.c wsdl/env.c
nodist_libebbtide_a_SOURCES += $(WSDL_GENERATED)
BUILT_SOURCES += $(WSDL_GENERATED)
CLEANFILES += $(WSDL_GENERATED) wsdl/envC.c wsdl/envH.h wsdl/envStub.h wsdl/soap.nsmap
EXTRA_DIST += wsdl/env.gsoap

.wsdl.c:
	$(AM_V_GEN)name=ebb_wsdl_$$(basename $@ .c); file=$<; $(embed)

# soapcpp2 prints a banner even when all is well, and its code is not held to our warnings.
wsdl/env.c: wsdl/env.gsoap
	$(AM_V_GEN)$(MKDIR_P) wsdl && \
	{ said=$$($(SOAPCPP2) -c -penv -Ecd -L -w -x -d wsdl $(srcdir)/wsdl/env.gsoap 2>&1) || \
	  { echo "$$said" >&2; exit 1; }; } && \
	printf '%s\n' '#pragma GCC diagnostic ignored "-Wsign-conversion"' '#include "envC.c"' >$@

check_PROGRAMS += tests/unit/wsdl/test_hid tests/unit/wsdl/test_parse
tests_unit_wsdl_test_hid_LDADD = $(UNIT_LIBS)
tests_unit_wsdl_test_parse_LDADD = $(UNIT_LIBS)
