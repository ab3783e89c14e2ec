VERSION := 0.1.0
PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
DATADIR = $(PREFIX)/share/gpumem_exporter
DOCDIR = $(PREFIX)/share/doc/gpumem_exporter
UNITDIR = $(PREFIX)/lib/systemd/system
ZSHDIR = $(PREFIX)/share/zsh/site-functions
SYSCONFDIR = $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
BUILD ?= build
PYTHON ?= /usr/bin/python3

PACKAGES := libmicrohttpd libcurl jansson yaml-0.1 libisal smartcols libseccomp gnutls libcrypt
# A scrape runs on cold caches, so less code to fetch is less CPU.
CFLAGS ?= -O2 -g $(if $(findstring clang,$(CC)),,-flto=auto) -fno-plt -D_FORTIFY_SOURCE=2 -fstack-protector-strong
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Werror \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral
COMPILE = -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -DDATADIR='"$(DATADIR)"' -I. -pthread \
	$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null)
LINK = -pthread -Wl,--as-needed -Wl,-z,relro,-z,now $(shell pkg-config --libs $(PACKAGES))

SOURCES := $(sort $(shell find collectors adapters exporter -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/exporter/main.o,$(OBJECTS))
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c))
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

gpumem_exporter: $(BUILD)/gpumem_exporter
	cp -f $< $@

$(BUILD)/gpumem_exporter: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

$(UNIT_OBJECTS): COMPILE += $(shell pkg-config --cflags check)
$(BUILD)/unit_tests: $(UNIT_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK) $(shell pkg-config --libs check)

.SECONDARY: $(FUZZ_OBJECTS)
$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(addprefix $(BUILD)/tests/fuzz/,harness.o mutator.o) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LINK)

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# This file says where the installed demo is, so it follows PREFIX.
$(BUILD)/exporter/view/status_devices.o: $(BUILD)/datadir
$(BUILD)/datadir: libraries
	@mkdir -p $(@D)
	@echo '$(DATADIR)' | cmp -s - $@ || echo '$(DATADIR)' >$@

.PHONY: libraries
libraries:
	@pkg-config --exists --print-errors $(PACKAGES) || \
		{ echo "Libraries are missing. 'make run' and 'make test' install them." >&2; exit 1; }

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d) $(FUZZ_OBJECTS:.o=.d)

# The targets that install packages build in a second make, which starts once the packages are there.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
NEED := scripts/install-packages
WITH_PROGRAM = GPUMEM_EXPORTER=$(abspath $(BUILD))/gpumem_exporter
SANITIZERS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
C_FILES = $(sort $(shell find collectors adapters exporter tests -name '*.[ch]'))
SHELL_FILES = $(shell grep -rlE '^.!/bin/(ba)?sh' scripts .ci deploy tests/fuzz) \
	$(wildcard tests/deploy/*/init deploy/completion/*.bash)

.PHONY: run demo test test-unit test-build test-threads test-soak test-real test-deploy fuzz fuzz-targets bench \
	lint format docs dashboards dashboard-preview lint-dashboards install deb rpm clean

run demo:
	@$(NEED) build
	@$(MAKE) $(PARALLEL) --silent gpumem_exporter
	./gpumem_exporter serve $(if $(filter demo,$@),--replay testdata/strix-halo) $(ARGS)

# A sanitizer's exit status must not pass for one of the program's own.
test: export ASAN_OPTIONS := exitcode=99
test: export UBSAN_OPTIONS := exitcode=99:print_stacktrace=1
test:
	@$(NEED) build test
	@$(MAKE) $(PARALLEL) test-build
	@$(MAKE) $(PARALLEL) test-build BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZERS)'
	@$(MAKE) test-threads

# Tests the one build in BUILD. Most end-to-end tests wait more than they compute, hence two to a core.
test-build: $(BUILD)/gpumem_exporter test-unit
	$(WITH_PROGRAM) $(PYTHON) -m pytest -n $$((2 * $(JOBS))) tests/e2e $(ARGS)

test-unit: $(BUILD)/unit_tests
	$<

test-threads: export TSAN_OPTIONS := exitcode=99
test-threads:
	@$(NEED) build test
	@$(MAKE) $(PARALLEL) $(BUILD)/threads/gpumem_exporter BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread'
	GPUMEM_EXPORTER=$(abspath $(BUILD))/threads/gpumem_exporter $(PYTHON) -m pytest -m threads tests/e2e

test-soak:
	@$(NEED) build test
	@$(MAKE) $(PARALLEL) $(BUILD)/gpumem_exporter
	$(WITH_PROGRAM) $(PYTHON) -m pytest tests/soak $(ARGS)

test-real:
	@$(NEED) build test real
	@$(MAKE) $(PARALLEL) $(BUILD)/gpumem_exporter
	$(WITH_PROGRAM) $(PYTHON) -m pytest tests/real --ignore=tests/real/servers $(ARGS)
	PYTHONPATH=tests $(PYTHON) -m real.fetch
	$(WITH_PROGRAM) scripts/isolated $(PYTHON) -m pytest tests/real/servers $(ARGS)

test-deploy:
	@$(NEED) build test real deb rpm deploy
	@$(MAKE) $(PARALLEL) $(BUILD)/gpumem_exporter
	$(WITH_PROGRAM) $(PYTHON) -m pytest tests/deploy $(ARGS)

FUZZ_SECONDS ?= 120
fuzz:
	@$(NEED) build fuzz
	@$(MAKE) $(PARALLEL) --silent fuzz-targets BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link -Wno-error'
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ)

fuzz-targets: $(FUZZ:%=$(BUILD)/fuzz_%)

bench:
	@$(NEED) build bench
	@$(MAKE) $(PARALLEL) $(BUILD)/gpumem_exporter
	$(WITH_PROGRAM) PYTHONPATH=tests $(PYTHON) -m bench $(ARGS)

lint:
	@$(NEED) build lint
	@$(MAKE) lint-dashboards
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m flake8
	shellcheck $(SHELL_FILES)
	@$(MAKE) $(PARALLEL) --keep-going --output-sync $(addprefix tidy/,$(filter %.c,$(C_FILES)))

tidy/%: %
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- $(COMPILE) -fno-caret-diagnostics

format:
	@$(NEED) lint
	clang-format -i $(C_FILES)

docs: $(BUILD)/gpumem_exporter
	$< metrics --reference >$(BUILD)/metrics.md
	mv $(BUILD)/metrics.md docs/metrics.md

# Only these targets need Node. npm writes .package-lock.json last, so it marks a finished installation.
%/node_modules/.package-lock.json: %/package-lock.json
	@$(NEED) node
	cd $* && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

dashboards: dashboards/node_modules/.package-lock.json
	cd dashboards && npm run --silent build

lint-dashboards: dashboards/node_modules/.package-lock.json
	cd dashboards && npm run --silent check

dashboard-preview: dashboards dashboards/preview/node_modules/.package-lock.json
	@$(NEED) build test preview
	@$(MAKE) $(PARALLEL) $(BUILD)/gpumem_exporter
	cd dashboards/preview && npm run --silent build
	$(WITH_PROGRAM) PYTHONPATH=tests $(PYTHON) dashboards/preview/render.py

FILL = sed $(foreach name,VERSION BINDIR DATADIR DOCDIR SYSCONFDIR,-e 's|@$(name)@|$($(name))|g')
PUT = install -D -m 644
# A configuration that is already there is its owner's.
PUT_ONCE = [ -e "$(DESTDIR)$(SYSCONFDIR)/$(2)" ] || $(PUT) $(1) "$(DESTDIR)$(SYSCONFDIR)/$(2)"

# The one list of installed files: the packages are made from it.
install: $(BUILD)/gpumem_exporter
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/gpumem_exporter"
	$(PUT) -t "$(DESTDIR)$(DOCDIR)" README.md CHANGELOG.md LICENSE
	$(PUT) -t "$(DESTDIR)$(DOCDIR)/docs" docs/*.md
	$(PUT) -t "$(DESTDIR)$(DOCDIR)/docs/images" docs/images/*
	deploy/man/from-help $< >$(BUILD)/help.1
	$(FILL) -e '/^@HELP@$$/{r $(BUILD)/help.1' -e 'd}' deploy/man/gpumem_exporter.1.in >$(BUILD)/gpumem_exporter.1
	$(PUT) -t "$(DESTDIR)$(PREFIX)/share/man/man1" $(BUILD)/gpumem_exporter.1
	$(PUT) deploy/completion/*.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/gpumem_exporter"
	$(PUT) deploy/completion/*.zsh "$(DESTDIR)$(ZSHDIR)/_gpumem_exporter"
	$(PUT) -t "$(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d" deploy/completion/*.fish
	$(FILL) deploy/systemd/gpumem-exporter.service.in >$(BUILD)/gpumem-exporter.service
	$(PUT) -t "$(DESTDIR)$(UNITDIR)" $(BUILD)/gpumem-exporter.service
	rm $(addprefix $(BUILD)/,help.1 gpumem_exporter.1 gpumem-exporter.service)
	$(call PUT_ONCE,deploy/config.yaml,gpumem_exporter/config.yaml)
	$(call PUT_ONCE,deploy/systemd/default,default/gpumem-exporter)
	$(PUT) -t "$(DESTDIR)$(DATADIR)/systemd" deploy/systemd/*.conf
	$(PUT) -t "$(DESTDIR)$(DATADIR)/alerts" alerts/rules.yml alerts/alertmanager.yml
	$(PUT) -t "$(DESTDIR)$(DATADIR)/dashboards" dashboards/grafana/*
	rm -rf "$(DESTDIR)$(DATADIR)/demo"
	cp -RP testdata/strix-halo "$(DESTDIR)$(DATADIR)/demo"
	chmod -R u=rwX,go=rX "$(DESTDIR)$(DATADIR)/demo"

deb rpm:
	@$(NEED) build $@
	scripts/package $@ $(VERSION) $(BUILD)

clean:
	rm -rf $(BUILD) gpumem_exporter
