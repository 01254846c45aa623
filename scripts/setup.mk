# The goals that install missing packages. PGXS may be among those, so each goal does its
# real work in a second make, which reads the rest of the Makefile.

MAKEFLAGS += --no-print-directory
INSTALL_PACKAGES = PG_CONFIG='$(PG_CONFIG)' TEST_PYTHON='$(TEST_PYTHON)' scripts/install-packages
RUN_DEMO = build/isolate run scenarios/hermitage/lost-update.sql --pg-config '$(PG_CONFIG)'

# Status 1 means that the run found something, which is what the demo is for; the second
# run makes sure that it was the lost update.
demo:
	@$(INSTALL_PACKAGES) build
	@$(MAKE) -s all
	@echo "$(RUN_DEMO)"
	@$(RUN_DEMO) || test $$? -eq 1
	@$(RUN_DEMO) --format json | grep -q '"code": *"P4"' || \
		{ echo "The lost update did not appear." >&2; exit 1; }
	@echo
	@PG_CONFIG='$(PG_CONFIG)' demo/run

QUICK = unit layout regress cases library client_run yaml oracle
check: SELECTION = $(QUICK:%=test/test_%.py)

# What these test never reaches a server, or reaches it only through what the others test.
SAME_ON_EVERY_SERVER = assistant browser client_report docs frameworks layout mcp shrink step workbench yaml_files
test-server: SELECTION = $(SAME_ON_EVERY_SERVER:%=--ignore=test/test_%.py)

check test test-server:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) run-tests SELECTION='$(SELECTION)'

# As in "make clean test".
OTHER_GOALS = $(filter-out $(SETUP_GOALS),$(MAKECMDGOALS))
$(OTHER_GOALS):
	@$(MAKE) $@

.PHONY: $(MAKECMDGOALS)
.NOTPARALLEL:
