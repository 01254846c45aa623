# Installing the client, and making a release. PGXS installs the extension.

# One client serves every PostgreSQL, so it does not go into a server's bin directory,
# which on Debian is on nobody's PATH.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/isolate
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions

MANUAL = $(wildcard README.md CHANGELOG.md THIRD-PARTY-LICENSES docs/*)
FROM_HELP = $(addprefix build/isolate.,1 bash zsh)

# Each line is MODE:FILE:DESTINATION, read by both install and uninstall.
CLIENT_FILES = \
	'755:$(CLIENT):$(BINDIR)/isolate' \
	'644:build/isolate.1:$(MANDIR)/man1/isolate.1' \
	'644:build/isolate.bash:$(BASH_COMPLETION_DIR)/isolate' \
	'644:build/isolate.zsh:$(ZSH_COMPLETION_DIR)/_isolate' \
	$(foreach file,$(MANUAL),'644:$(file):$(DOCDIR)/$(file)')
for_client_files = printf '%s\n' $(CLIENT_FILES) | while IFS=: read -r mode file to; do \
	to='$(DESTDIR)'$$to; $1 || exit; done

all: $(FROM_HELP)
$(FROM_HELP): build/%: packaging/%.in packaging/from-help $(CLIENT)
	packaging/from-help $(CLIENT) $< >$@

install: install-client
install-client: $(CLIENT) $(FROM_HELP)
	@$(call for_client_files,(umask 022; mkdir -p "$${to%/*}") && \
		install -v -m $$mode $$file "$$to")

uninstall: uninstall-client
uninstall-client:
	@$(call for_client_files,rm -fv "$$to")
	@rmdir '$(DESTDIR)$(DOCDIR)/docs' '$(DESTDIR)$(DOCDIR)' 2>/dev/null || true

DIST = build/isolate-$(ISOLATE_VERSION).tar.gz

dist: build/page/bundles.c
	@packaging/make-dist $(DIST)

# From the tarball, so that the build of the packages needs neither Node nor the network.
deb: dist
	rm -rf build/deb
	mkdir build/deb
	cp $(DIST) build/deb/isolate_$(ISOLATE_VERSION).orig.tar.gz
	tar -xzf $(DIST) -C build/deb
	cd build/deb/isolate-$(ISOLATE_VERSION) && \
		env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign

.PHONY: install-client uninstall-client dist deb
