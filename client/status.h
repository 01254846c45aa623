/*
 * status.h
 *    How a command ends.  These are the exit statuses, and also the codes of
 *    every GError that the client raises, so a failure carries its own status.
 */
#ifndef ISOLATE_STATUS_H
#define ISOLATE_STATUS_H

#include <glib.h>

typedef enum Status
{
    STATUS_PASSED = 0,
    STATUS_FAILED = 1,        /* a claim failed, an anomaly appeared, or a session stayed blocked */
    STATUS_BAD_INPUT = 2,     /* bad usage, a bad file or a failed set-up */
    STATUS_NO_VERDICT = 3,    /* the server failed, a step timed out, or the recording has a gap */
    STATUS_COMMAND_FAILED = 4 /* the command that was recorded */
} Status;

#define ISOLATE_ERROR (g_quark_from_static_string("isolate"))

/* Sets *error and returns FALSE, so that a failing function can end with it. */
extern gboolean status_fail(GError **error, Status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The same for a function that returns a pointer. */
#define status_fail_null(...) (status_fail(__VA_ARGS__), NULL)

/* The status of a whole, given those of two parts. */
extern Status status_combine(Status a, Status b);

#endif
