# The extension is built by PGXS; client/client.mk adds the client.  Objects go
# under build/pg<major>, so one checkout can hold builds for several servers.

PG_CONFIG ?= pg_config
# Debian's pytest is a module of Debian's Python, whichever python3 leads PATH.
TEST_PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
.DEFAULT_GOAL := all

# These install what is missing, so they must work before pg_config exists.
SETUP_GOALS = demo check test test-server test-mysql

ifneq ($(filter $(SETUP_GOALS),$(MAKECMDGOALS)),)
include scripts/setup.mk
else

PG_MAJOR := $(shell $(PG_CONFIG) --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/')
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PostgreSQL's server headers were not found through $(PG_CONFIG); "make demo" installs them)
endif
BUILD = build/pg$(PG_MAJOR)

# The one place that sets the version.
ISOLATE_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" isolate.control)

EXTENSION = isolate
MODULE_big = isolate
DATA = $(wildcard extension/api/isolate--*.sql)
COMMON_SOURCES = $(wildcard common/*.c)
EXTENSION_SOURCES = $(wildcard extension/*.c extension/*/*.c)
OBJS = $(patsubst %.c,$(BUILD)/%.o,$(EXTENSION_SOURCES) $(COMMON_SOURCES))
PG_CPPFLAGS = -Iextension -I.
SHLIB_LINK = -flto=auto
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
EXTRA_CLEAN = build

# A database server needs neither the client nor its libraries.
ifeq ($(WITH_CLIENT),no)
REGRESS := $(filter-out scenario,$(REGRESS))
endif

# The JIT has nothing to inline from this library.
override with_llvm = no

include $(PGXS)

# A server built elsewhere may name a compiler, or warnings, that this machine lacks.
ifeq ($(shell command -v $(firstword $(CC))),)
override CC = cc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
override CPPFLAGS += -idirafter $(BUILD)/include
$(shell mkdir -p $(BUILD)/include && touch -a $(BUILD)/include/xlocale.h)
endif

# Declarations stand where their value is known.
override CFLAGS := $(filter-out -Wdeclaration-after-statement,$(CFLAGS))

# Capture's path runs through many small files; see extension/hot.h.
$(BUILD)/extension/capture/%.o $(BUILD)/extension/log/%.o: LTO = -flto

$(OBJS): $(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LTO) -fvisibility=hidden -fno-plt $(CPPFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJS:.o=.d)

# Relink when PG_CONFIG or BUILD is not what it was last time.
$(shlib): build/server-version
build/server-version: FORCE
	@mkdir -p $(@D)
	@echo $(BUILD) | cmp -s - $@ || echo $(BUILD) >$@

# What a private cluster loads, with no "make install".
STAGE = $(BUILD)/stage
all: $(STAGE)/$(shlib)
$(STAGE)/$(shlib): $(shlib) isolate.control $(DATA)
	@mkdir -p $(@D)
	cp --remove-destination $^ $(@D)

ifneq ($(WITH_CLIENT),no)
include client/client.mk
include packaging/packaging.mk
endif
include test/unit/unit.mk
include test/test.mk
include test/fuzz/fuzz.mk
include bench/bench.mk
include scripts/lint.mk

.PHONY: FORCE
endif
