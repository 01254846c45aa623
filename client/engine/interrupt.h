/*
 * interrupt.h
 *    Turns Ctrl-C and its kin into an ordinary failure of whatever is waiting,
 *    so that the usual clean-up runs.
 */
#ifndef ISOLATE_ENGINE_INTERRUPT_H
#define ISOLATE_ENGINE_INTERRUPT_H

#include <glib.h>

extern void interrupt_catch(void);

/* Interrupts every thread as a signal would, but leaves the process to end as it likes. */
extern void interrupt_all(void);

/* Interrupts this thread whenever the flag is set, which is done atomically.  NULL ends that. */
extern void interrupt_follow(const gint *flag);
extern const gint *interrupt_followed(void);

/* Fails once this thread is interrupted. */
extern gboolean interrupt_check(GError **error);

/*
 * Returns the signal that has arrived, or 0, and forgets it.  Sets *typed if it
 * came from the terminal, which has sent it to this process's children too.
 */
extern int interrupt_take(gboolean *typed);

/* If a signal arrived, dies of it, as the calling shell expects. */
extern void interrupt_deliver(void);

#endif
