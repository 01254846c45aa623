# Builds each test/unit/test_NAME.c into $(BUILD)/unit/test_NAME, linked with cmocka.
#
# Below, test_NAME_SOURCES lists the files under test. A test of files in client/ is built with
# the client's flags; any other is built as a frontend program against the server's headers,
# which suits the extension's plain C. test_NAME_FLAGS adds compiler or linker flags.

test_graph_SOURCES = $(COMMON_SOURCES)
test_observed_SOURCES = common/observed.c
test_pack_SOURCES = extension/log/pack.c

test_scenario_SOURCES = common/anomaly.c client/status.c client/containers.c $(wildcard client/scenario/*.c client/sql/*.c)
test_writer_SOURCES = $(test_scenario_SOURCES)
test_tree_SOURCES = client/search/tree.c client/search/races.c

UNIT_SOURCES = $(wildcard test/unit/test_*.c)
UNIT_PROGRAMS = $(UNIT_SOURCES:test/unit/%.c=$(BUILD)/unit/%)
UNIT_HEADERS = $(wildcard common/*.h extension/*.h extension/*/*.h client/*.h client/*/*.h test/unit/*.h)

FRONTEND_CPPFLAGS = -DFRONTEND $(CPPFLAGS)
FRONTEND_LIBS = $(LDFLAGS) -L$(pkglibdir) -lpgcommon -lpgport -lm

# Each takes the name of a test.
unit_kind = $(if $(filter client/%,$($1_SOURCES)),CLIENT,FRONTEND)
unit_cppflags = $($(call unit_kind,$1)_CPPFLAGS) $(shell pkg-config --cflags cmocka)
unit_libs = $($(call unit_kind,$1)_LIBS) $(shell pkg-config --libs cmocka)

unit-tests: $(UNIT_PROGRAMS)

.SECONDEXPANSION:
$(UNIT_PROGRAMS): $(BUILD)/unit/%: test/unit/%.c $$($$*_SOURCES) $(UNIT_HEADERS) test/unit/unit.mk
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(call unit_cppflags,$*) -o $@ $(filter %.c,$^) $($*_FLAGS) $(call unit_libs,$*)

.PHONY: unit-tests
