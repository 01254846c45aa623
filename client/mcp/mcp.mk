# The pages of the manual that resources.c serves.

MANUAL_FILES = $(addprefix docs/,scenarios.md scenario.schema.json json.md report.schema.json \
	locks.md explore.md)

$(BUILD)/client/manual_files.o: $(MANUAL_FILES) client/store/library.h client/mcp/mcp.mk
	@mkdir -p $(@D)
	client/store/embed manual_files $(MANUAL_FILES) >$(@:.o=.c)
	$(CC) $(CLIENT_CFLAGS) $(CLIENT_CPPFLAGS) -c -o $@ $(@:.o=.c)
