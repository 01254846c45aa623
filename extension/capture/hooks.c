#include "postgres.h"

#include "capture/hooks.h"

SearchHooks search_hooks;
