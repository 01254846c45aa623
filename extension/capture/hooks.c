#include "postgres.h"

#include "capture/hooks.h"

SearchHooks search_hooks;
int32 imposed_step;
const char *imposed_session;
