/*
 * Making one of the server's const tables writable for a moment.  Its pages are
 * private to the process, so no other backend sees the change.
 */
#ifndef ISOLATE_CAPTURE_PROTECTION_H
#define ISOLATE_CAPTURE_PROTECTION_H

/* Lifts the protection, or puts it back.  Returns false if the system refuses. */
extern bool protection_lift(const void *object, Size length, bool lifted);

#endif
