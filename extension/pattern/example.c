/*
 * An example calls its transactions T1, T2 and so on, as its exported scenario does.
 * Every explanation takes names from the history, so the names there are swapped
 * while the example is put into words, and swapped back even after an error.
 */
#include "postgres.h"

#include "compat.h"
#include "explain/describe.h"
#include "pattern/example.h"

static int
by_beginning(const ListCell *left, const ListCell *right)
{
    return ((const Transaction *) lfirst(left))->id - ((const Transaction *) lfirst(right))->id;
}

/* The occurrence's transactions with the rest of their units, a unit at a time. */
static List *
cast_of(const Occurrence *occurrence)
{
    List *involved = list_copy(occurrence->transactions);
    List *cast = NIL;

    list_sort(involved, by_beginning);
    foreach_ptr(Transaction, transaction, involved)
    {
        if (list_member_ptr(cast, transaction))
            continue;
        if (!transaction->unit)
            cast = lappend(cast, transaction);
        else
            vector_foreach(Transaction, member, transaction->unit->transactions)
                cast = lappend(cast, member);
    }
    return cast;
}

static List *
scenario_names(List *cast)
{
    List *names = NIL;
    int session = 0;

    foreach_ptr(const Transaction, transaction, cast)
        names = lappend(names, transaction->index == 0
                                   ? psprintf("T%d", ++session)
                                   : psprintf("T%d.%d", session, transaction->index + 1));
    return names;
}

static void
swap_names(List *cast, List *names)
{
    ListCell *member;
    ListCell *name;

    Assert(list_length(cast) == list_length(names));
    forboth(member, cast, name, names)
    {
        Transaction *transaction = lfirst(member);
        char *old = unconstify(char *, transaction->name);

        transaction->name = lfirst(name);
        lfirst(name) = old;
    }
}

static void
work_out(Example *example, const Occurrence *occurrence, List *cast)
{
    Assert(!describe_redacts);
    example->explanation = occurrence_explain(occurrence);
    if (occurrence->finding)
        example->finding = finding_summary(occurrence->finding);
    if (occurrence->diagnosis)
        example->failure = failure_summary(occurrence->diagnosis);
    example->steps = replay_steps(cast);
    example->rows = replay_rows(cast);
    describe_redacts = true;
    example->redacted = occurrence_explain(occurrence);
}

Example *
example_create(const Occurrence *occurrence)
{
    Example *example = palloc0(sizeof(Example));
    List *cast = cast_of(occurrence);
    List *names = scenario_names(cast);

    swap_names(cast, names);
    PG_TRY();
    {
        work_out(example, occurrence, cast);
    }
    PG_FINALLY();
    {
        describe_redacts = false;
        swap_names(cast, names);
    }
    PG_END_TRY();
    return example;
}
