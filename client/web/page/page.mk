# The pages of the workbench and of --format html, which are built into the client.

PAGE = client/web/page
PAGE_TYPES = $(PAGE)/src/schema.d.ts
PAGE_SOURCES = $(filter-out $(PAGE_TYPES),$(wildcard docs/*.schema.json \
	$(addprefix $(PAGE)/,src/*.ts* src/*/* style/* lesson/* *.json generate-types.js bundle)))

build/page/bundles.c: $(PAGE_SOURCES)
	$(PAGE)/bundle $@

$(BUILD)/client/bundles.o: build/page/bundles.c
	@mkdir -p $(@D)
	$(CC) $(CLIENT_CFLAGS) $(CLIENT_CPPFLAGS) -c -o $@ $<

lint-page: build/page/bundles.c
	@npm run --prefix $(PAGE) --silent lint

format-page: build/page/bundles.c
	npm run --prefix $(PAGE) --silent format

screenshot: all
	PG_CONFIG='$(PG_CONFIG)' node $(PAGE)/test/screenshot.js docs/workbench.png

.PHONY: lint-page format-page screenshot
