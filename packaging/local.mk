# What `make install` adds for the system: the manual, completion, a service and a pkg-config file.

unitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
pkgconfigdir = $(libdir)/pkgconfig
bashcompletiondir = $(datadir)/bash-completion/completions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
zshcompletiondir = $(datadir)/zsh/site-functions

EXTRA_DIST += debian node/ebbtide.conf packaging

# Paths are filled in while installing, so that they follow `make install prefix=DIR`. A program
# built for another host cannot list its commands here, so that man page goes without them.
fill_in = sed -e 's|@VERSION[@]|$(VERSION)|' -e 's|@prefix[@]|$(prefix)|' \
	-e 's|@bindir[@]|$(bindir)|' -e 's|@libdir[@]|$(libdir)|' -e 's|@docdir[@]|$(docdir)|' \
	-e 's|@includedir[@]|$(includedir)|' -e 's|@pkgdatadir[@]|$(pkgdatadir)|' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|'

# Calls the shell function `each` with a file and where it is installed.
for_each_file = \
	each packaging/completion.bash '$(bashcompletiondir)/ebbtide'; \
	each packaging/completion.fish '$(fishcompletiondir)/ebbtide.fish'; \
	each packaging/completion.zsh '$(zshcompletiondir)/_ebbtide'; \
	each packaging/ebbtide.1.in '$(mandir)/man1/ebbtide.1'; \
	each packaging/ebbtide.pc.in '$(pkgconfigdir)/ebbtide.pc'; \
	each packaging/ebbtide.service.in '$(unitdir)/ebbtide.service'; \
	each packaging/ebbtide.sysusers '$(sysusersdir)/ebbtide.conf'; \
	each node/ebbtide.conf '$(pkgdatadir)/ebbtide.conf'; \
	for file in $$(cd $(srcdir) && find README.md LICENSE docs -type f); do \
		each "$$file" '$(docdir)/'"$$file"; done

CONFIGURATION = $(DESTDIR)$(sysconfdir)/ebbtide/ebbtide.conf

install-data-local: ebbtide$(EXEEXT)
	@set -e; commands=; [ -n '$(host_alias)' ] || commands=$$(./ebbtide --manual); \
	each() { \
		target='$(DESTDIR)'$$2; $(MKDIR_P) "$${target%/*}"; \
		case $$1 in \
		*.in) printf '%s\n' "$$commands" | \
			$(fill_in) -e '/^@commands@$$/{r /dev/stdin' -e 'd;}' $(srcdir)/$$1 >"$$target"; \
			chmod 644 "$$target";; \
		*) $(INSTALL_DATA) $(srcdir)/$$1 "$$target";; \
		esac; \
	}; $(for_each_file)
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)/ebbtide'
	test -e '$(CONFIGURATION)' || $(INSTALL_DATA) $(srcdir)/node/ebbtide.conf '$(CONFIGURATION)'

# A configuration that was edited stays.
uninstall-local: uninstall-library
	if cmp -s $(srcdir)/node/ebbtide.conf '$(CONFIGURATION)'; then rm '$(CONFIGURATION)'; fi
	@set -e; each() { rm -f '$(DESTDIR)'"$$2"; }; $(for_each_file)

uninstall-hook:
	for folder in '$(DESTDIR)$(pkgdatadir)' '$(DESTDIR)$(docdir)' '$(DESTDIR)$(sysconfdir)/ebbtide'; \
	do [ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

# Debian packages, built from the tarball so that the checkout stays clean.
deb: dist
	rm -rf deb && $(MKDIR_P) deb && tar -C deb -xf $(distdir).tar.gz
	cd deb/$(distdir) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign

clean-local:
	rm -rf deb

.PHONY: deb
