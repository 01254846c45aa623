/*
 * subject.h
 *    What is known of the scenario to be fixed: the outline of each step, the tables,
 *    and which steps belong together.  Steps are given by their indexes.
 *
 * It owns every string that is made while remedies are derived, and all that it returns
 * but the arrays of Use.  An engine with no parser gives empty outlines and no tables.
 */
#ifndef ISOLATE_FIX_SUBJECT_H
#define ISOLATE_FIX_SUBJECT_H

#include "fix/spans.h"
#include "search/execution.h"
#include "sql/outline.h"

typedef struct Subject
{
    Scratch *scratch;
    const Scenario *variant;
    const GPtrArray *outcomes; /* see Scenario.serial_outcomes */
    GPtrArray *traces;         /* of the variant, borrowed: failures first, then serial runs */
    json_t *schema;            /* see RemedyOps.read_schema */
    json_t *outlines;          /* by their SQL */
    GArray *spans[SPAN_KINDS];
    GStringChunk *texts;

    /*
     * For each step, the first that differs from it in nothing but values.  Such steps are
     * taken for one statement of the application.
     */
    guint shapes[EXECUTION_MAX_STEPS];
} Subject;

/* The database must be as a run of the variant left it. */
extern void subject_init(Subject *subject, Scratch *scratch, const Scenario *variant,
                         const GPtrArray *outcomes);
extern void subject_clear(Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static inline const Step *
subject_step(const Subject *subject, guint step)
{
    return subject->variant->steps->pdata[step];
}

extern const Span *subject_span(const Subject *subject, SpanKind kind, guint step);

/* Each step of the first one's session, up to and with the last. */
#define steps_foreach(step, subject, first, last)                                                  \
    for (int(step) = (int) (first); (step) >= 0 && (step) <= (int) (last);                         \
         (step) = spans_next_step((subject)->variant, subject_step(subject, step)->session, step))

/* Whether it only begins or ends a transaction or a part of one, or sets something. */
extern gboolean subject_is_control(const Subject *subject, guint step);

/* Whether it is anything but that, or a SELECT from tables. */
extern gboolean subject_may_write(Subject *subject, guint step);

/* As printf() does.  The second spells the format in the letter case of the scenario's SQL. */
extern const char *subject_text(Subject *subject, const char *format, ...) G_GNUC_PRINTF(2, 3);
extern const char *subject_sql(Subject *subject, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The two with that SQL between them; or the second, if the first is NULL. */
extern const char *subject_join(Subject *subject, const char *first, const char *between,
                                const char *second);

/* SQL for a value, which may be NULL. */
extern const char *subject_literal(Subject *subject, const char *value, gboolean is_bare);

/* The SQL with the step's arguments written into it. */
extern const char *subject_inline(Subject *subject, guint step, const char *sql);

/* By its name in a recording, or NULL. */
extern const json_t *subject_table(const Subject *subject, const char *title);
extern gboolean subject_is_referenced(const Subject *subject, const json_t *table);
extern const json_t *table_column(const json_t *table, const char *name);

/* "a, b", quoted, for an array of the names of its columns. */
extern const char *subject_columns(Subject *subject, const json_t *table, const json_t *names);

/* One place where a query names a table. */
typedef struct Use
{
    guint step;
    const char *sql; /* the step's, or that of a statement which it ran in a function */
    const json_t *query;
    const json_t *source;
    const json_t *table; /* NULL for a view */
} Use;

/* A new array of those of the table, or with NULL of all.  With no SQL, in the step's own. */
extern GArray *subject_uses(Subject *subject, guint step, const char *sql, const json_t *table);

/* Whether the step is one statement, of this kind, with that table and no other in it. */
extern gboolean subject_is_plain(Subject *subject, guint step, const char *kind,
                                 const json_t *table, Use *use);

/* Whether it is the table that an INSERT, UPDATE, DELETE or MERGE writes. */
extern gboolean use_is_written(const Use *use);

/* The table's column that a term is, or NULL. */
extern const json_t *use_column(const Use *use, const json_t *term);

/* How many of the term's columns are the table's. */
extern guint use_count_own(const Use *use, const json_t *term);

/* Whether the term means the same in a query of the table alone. */
extern gboolean use_is_local(const Use *use, const json_t *term);

/* If a comparison has the table's columns on one side only, that side, and the other. */
extern const json_t *use_compares(const Use *use, const json_t *condition, const json_t **other);

/* The term that the query compares with that column by "=", or inserts in it; or NULL. */
extern const json_t *use_value_of(const Use *use, const char *column);

/* Whether its conditions give a value to each column of a unique key. */
extern gboolean use_is_one_row(const Use *use);

/* The term's text for use in another step, with the table's columns unqualified. */
extern const char *use_fragment(Subject *subject, const Use *use, const json_t *term);

/* Likewise, its conditions that name no other table, joined by AND; NULL if there are none. */
extern const char *use_filter(Subject *subject, const Use *use);

#endif
