#include "postgres.h"

#include "access/xact.h"

#include "compat.h"
#include "explain/describe.h"
#include "explain/failure.h"
#include "edges/sight.h"
#include "explain/story.h"

#define HEADING "serialization failure (40001): "

/* At READ COMMITTED, the only cause is a row that has moved to another partition. */
static const Write *
write_in_the_way(const Failure *failure)
{
    const Transaction *victim = failure->statement->transaction;
    const Statement *snapshot =
        victim->isolation >= XACT_REPEATABLE_READ ? victim->first_snapshot : failure->statement;

    if (failure->row && snapshot)
        vector_foreach(const Write, write, failure->row->writes)
            if (write->transaction->end < failure->event->event.moment &&
                !snapshot_includes(snapshot, write->transaction) &&
                (victim->isolation >= XACT_REPEATABLE_READ || write->last->moved))
                return write;
    return NULL;
}

static char *
explain_concurrent_update(const Failure *failure, const Write *write)
{
    const Transaction *victim = failure->statement->transaction;
    Story story;

    story_begin(
        &story,
        psprintf(HEADING "%s lost a race for %s", victim->name, story_place(write->row, write)),
        write->row);
    story_tell_write(&story, write, NULL);
    if (victim->isolation >= XACT_REPEATABLE_READ)
        story_line(&story, failure->statement,
                   "needed the row as it is now, but its snapshot is from before %s committed",
                   write->transaction->name);
    else
        story_line(&story, failure->statement, "could not follow the row there");
    return story.text.data;
}

static void
tell_conflict(Story *story, const Structure *structure, int index)
{
    const Conflict *conflict = &structure->conflicts[index];

    if (conflict->edge)
        story_tell_edge(story, conflict->edge, NULL);
    else if (!conflict->read)
        story_remark(story, "SSI saw %s read something that %s wrote",
                     structure->members[index]->name, structure->members[index + 1]->name);
    else
    {
        story_line(story, conflict->read->statement, "read %s by %s, under a SIRead lock on %s %s",
                   conflict->read->table->name, describe_plan(conflict->read),
                   strcmp(conflict->granularity, "table") == 0 ? "the whole" : "a whole",
                   conflict->granularity);
        story_tell_write(story, conflict->write, NULL);
        story_remark(story, "that write does not matter to that read, but the lock cannot tell");
    }
}

static char *
explain_structure(const Diagnosis *diagnosis)
{
    Transaction *const *members = diagnosis->structure.members;
    const char *victim = diagnosis->failure->statement->transaction->name;
    Story story;

    story_begin(&story,
                psprintf(HEADING "SSI cancelled %s; the pivot is %s", victim, members[1]->name),
                NULL);
    for (int i = 0; i < 2; i++)
        tell_conflict(&story, &diagnosis->structure, i);
    if (diagnosis->needed)
        story_remark(&story, "needed: had %s committed, it would have closed a cycle", victim);
    else if (diagnosis->blamed)
        story_remark(&story, "not needed: it came only from the %s lock",
                     diagnosis->blamed->granularity);
    else
        story_remark(&story, "not needed: it closed no cycle, but SSI does not wait to see one");
    story_remark(&story, "%s -rw-> %s -rw-> %s", members[0]->name, members[1]->name,
                 members[2]->name);
    return story.text.data;
}

char *
failure_explain(const Diagnosis *diagnosis)
{
    const Failure *failure = diagnosis->failure;
    Story story;

    if (diagnosis->write)
        return explain_concurrent_update(failure, diagnosis->write);
    if (diagnosis->pivot)
        return explain_structure(diagnosis);
    story_begin(&story, psprintf(HEADING "%s failed", failure->statement->transaction->name), NULL);
    story_line(&story, failure->statement, "%s",
               failure->event->by_ssi
                   ? "was cancelled by SSI, over reads and writes that the recording does not hold"
                   : "met an error with this code that no recorded write accounts for");
    return story.text.data;
}

static void
take_structure(Diagnosis *diagnosis)
{
    const Structure *structure = &diagnosis->structure;

    diagnosis->pivot = structure->members[1];
    diagnosis->is_known = true;
    diagnosis->needed = structure->closes_cycle;
    for (int i = 0; i < 3; i++)
        diagnosis->transactions =
            list_append_unique_ptr(diagnosis->transactions, structure->members[i]);
    for (int i = 1; i >= 0 && !diagnosis->needed; i--)
        if (structure->conflicts[i].granularity)
            diagnosis->blamed = &structure->conflicts[i];
}

Diagnosis *
failure_diagnose(StructureFinder *finder, const Failure *failure)
{
    bool by_ssi = failure->event->by_ssi;
    Diagnosis *diagnosis = palloc(sizeof(Diagnosis));

    *diagnosis = (Diagnosis){failure, by_ssi ? "dangerous structure" : "other",
                             .write = by_ssi ? NULL : write_in_the_way(failure)};
    if (diagnosis->write)
    {
        diagnosis->kind = "concurrent update";
        diagnosis->transactions = list_make1(diagnosis->write->transaction);
        diagnosis->is_known = diagnosis->needed = true;
    }
    else if (by_ssi && structure_find(finder, failure, &diagnosis->structure))
        take_structure(diagnosis);
    diagnosis->transactions =
        list_append_unique_ptr(diagnosis->transactions, failure->statement->transaction);
    return diagnosis;
}

FailureSummary *
failure_summary(const Diagnosis *diagnosis)
{
    const Statement *statement = diagnosis->failure->statement;
    const Conflict *blamed = diagnosis->blamed;
    FailureSummary *summary = palloc(sizeof(FailureSummary));

    *summary = (FailureSummary){.transaction = pstrdup(statement->transaction->name),
                                .step = statement->step,
                                .kind = diagnosis->kind,
                                .pivot = diagnosis->pivot ? pstrdup(diagnosis->pivot->name) : NULL,
                                .is_known = diagnosis->is_known,
                                .needed = diagnosis->needed,
                                .granularity = blamed ? blamed->granularity : NULL,
                                .plan = blamed ? describe_plan(blamed->read) : NULL,
                                .explanation = failure_explain(diagnosis)};
    foreach_ptr(const Transaction, transaction, diagnosis->transactions)
        summary->transactions = lappend(summary->transactions, pstrdup(transaction->name));
    return summary;
}
