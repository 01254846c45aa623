/*
 * Naming the trigger, function or foreign key that runs a nested statement.
 */
#ifndef ISOLATE_CAPTURE_CAUSE_H
#define ISOLATE_CAPTURE_CAUSE_H

extern void cause_init(void);

/* The procedural function that would be the cause of a statement begun now, or InvalidOid. */
extern Oid cause_running_function(void);

/* A phrase such as "the trigger stamp", or "" if the caller is a utility statement. */
extern const char *cause_of_statement(void);

#endif
