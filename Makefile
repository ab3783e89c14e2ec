VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
PYTHON ?= /usr/bin/python3

PACKAGES := libmicrohttpd libcurl jansson yaml-0.1 libdeflate smartcols
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Werror \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral
COMPILE = -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -I. -pthread \
	$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null)
LINK = -pthread -Wl,--as-needed -Wl,-z,relro,-z,now $(shell pkg-config --libs $(PACKAGES))

SOURCES := $(sort $(shell find collectors adapters exporter -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/exporter/main.o,$(OBJECTS))

gpumem_exporter: $(BUILD)/gpumem_exporter
	cp -f $< $@

$(BUILD)/gpumem_exporter: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

.PHONY: libraries
libraries:
	@pkg-config --exists --print-errors $(PACKAGES) || \
		{ echo "Libraries are missing. 'make run' and 'make test' install them." >&2; exit 1; }

-include $(OBJECTS:.o=.d)
