# make install     PREFIX (/usr/local), DESTDIR. The result does not need the checkout, and may be moved as a whole.
# make uninstall   the same variables
# make dist        $(BUILD)/heddle-VERSION.tar.gz

PREFIX ?= /usr/local
VERSION := $(shell sed -nE 's/.*define HD_VERSION_[A-Z]+ ([0-9]+)$$/\1/p' runtime/core/hd_version.h | paste -sd .)

# One shell word. Not every shell expands the ~ of PREFIX=~/dir.
INSTALL_ROOT = '$(subst ','\'',$(DESTDIR)$(if $(filter ~%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX)))'
INSTALL_SHARE = $(INSTALL_ROOT)/share/heddle

.PHONY: install uninstall dist

install: uninstall | $(SETUP)
	@install -d $(INSTALL_ROOT)/bin $(INSTALL_SHARE)
	@cp -R gen templates runtime docs templates/cmake $(INSTALL_SHARE)
	@rm $(INSTALL_SHARE)/gen/install.mk
	@chmod -R u=rwX,go=rX $(INSTALL_SHARE)
	@sed 's|@LUA@|$(LUA)|' templates/launcher.sh.in >$(INSTALL_ROOT)/bin/heddle
	@chmod 755 $(INSTALL_ROOT)/bin/heddle
	@echo Installed $(INSTALL_ROOT)/bin/heddle

uninstall:
	@for part in gen templates runtime docs cmake; do rm -rf $(INSTALL_SHARE)/$$part; done
	@rm -f $(INSTALL_ROOT)/bin/heddle
	@[ ! -d $(INSTALL_SHARE) ] || rmdir --ignore-fail-on-non-empty $(INSTALL_SHARE)

DIST_FILES = $(wildcard Makefile README.md CHANGELOG.md *.rockspec .busted .ci .clang-* .gitignore .lua* .*.toml \
  gen templates runtime specs tests bench docs)

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/heddle-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
	  --exclude=__pycache__ --transform 's|^|heddle-$(VERSION)/|S' $(DIST_FILES)
