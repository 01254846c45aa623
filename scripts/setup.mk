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

# These meet what changes between versions: the hooks, plans, locks, parse trees and catalogs.
# The rest test the client's own logic on top of them.
BY_SERVER = regress cases library client_server client_spec gaps guards laws locks lookup narrowing \
	notifications pauses privileges race record record_follow remedies search_clock search_reset sieve
test-server: SELECTION = $(BY_SERVER:%=test/test_%.py)

# On the server that MYSQLD names.
test-mysql: SELECTION = $(wildcard test/test_mysql*.py) -m both_products

check test test-server test-mysql:
	@$(INSTALL_PACKAGES) build mysql test
	@$(MAKE) run-tests SELECTION='$(SELECTION)'

# As in "make clean test".
OTHER_GOALS = $(filter-out $(SETUP_GOALS),$(MAKECMDGOALS))
$(OTHER_GOALS):
	@$(MAKE) $@

.PHONY: $(MAKECMDGOALS)
.NOTPARALLEL:
