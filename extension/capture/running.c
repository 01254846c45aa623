#include "postgres.h"

#include "capture/running.h"

RunningStatement *running_statement;
