/*
 * Recording errors, with what only the failing backend can still tell of their cause.
 */
#ifndef ISOLATE_CAPTURE_ERROR_H
#define ISOLATE_CAPTURE_ERROR_H

#include "capture/statement.h"

/* Log the error that is being caught. */
extern void error_log_caught(RunningStatement *statement);

/* Log an error that ended the client's message, unless a statement has done so. */
extern void error_log_outside(const ErrorData *error);

#endif
