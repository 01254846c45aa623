/*
 * completion.h
 *    One answer of a model, put together from the bytes of a streamed chat completion.
 */
#ifndef ISOLATE_ASSISTANT_COMPLETION_H
#define ISOLATE_ASSISTANT_COMPLETION_H

#include "containers.h"

typedef enum PassageKind
{
    PASSAGE_TEXT,
    PASSAGE_REASONING,
    PASSAGE_CALL
} PassageKind;

typedef struct Passage
{
    PassageKind kind;
    GString *text;     /* of a call, its arguments */
    const char *field; /* of reasoning: the member in which it came, or NULL if in the text */
    char *id;          /* of a call, as is the rest; NULL if none came */
    char *name;
    json_int_t index;
} Passage;

typedef struct Completion
{
    GPtrArray *passages; /* in the order in which they began */
    gsize size;          /* grows whenever a passage does */

    /* For completion.c. */
    GString *line;  /* which has not ended yet */
    GString *event; /* its data so far */
    GString *other; /* the lines that belong to no event */
    GString *refusal;
    gboolean after_return;
    gboolean streaming; /* an event has come */
    gboolean thinking;  /* the text is inside <think> */
    gboolean done;
    char *finish_reason;
    GError *failure;
} Completion;

extern Completion *completion_new(void);
extern void completion_free(Completion *completion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Completion, completion_free)

/* Returns FALSE once it wants no more. */
extern gboolean completion_feed(Completion *completion, const char *bytes, gsize count);

/* No more bytes will come.  Fails unless the model said something, and said it to the end. */
extern gboolean completion_end(Completion *completion, GError **error);

/* A new string: the message of an error, in any of the shapes that servers give one. */
extern char *completion_error_text(const json_t *answer);

#endif
