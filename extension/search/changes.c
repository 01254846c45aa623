/*
 * Every run starts from the same rows, so those that it wrote tell its tables from
 * another's.  They are given as text, which is the same after a new set-up; the
 * bytes of an enum's value are not.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/lsyscache.h"

#include "history/shape.h"
#include "search/changes.h"
#include "search/flow.h"

typedef struct Printer
{
    const char *table;
    FmgrInfo outputs[FLEXIBLE_ARRAY_MEMBER];
} Printer;

static Printer *
printer_for(const Shape *shape)
{
    Printer *printer = palloc(sizeof(Printer) + shape->columns->natts * sizeof(FmgrInfo));

    printer->table = flow_place_of(PLACE_COLUMN, shape->event->table);
    for (int i = 0; i < shape->columns->natts; i++)
    {
        Oid output;
        bool is_varlena;

        if (TupleDescAttr(shape->columns, i)->attisdropped)
            continue;
        getTypeOutputInfo(TupleDescAttr(shape->columns, i)->atttypid, &output, &is_varlena);
        fmgr_info(output, &printer->outputs[i]);
    }
    return printer;
}

static void
append_row(StringInfo out, Map *printers, char sign, const Image *image)
{
    if (!image->tuple)
        return;

    Printer **printer = (Printer **) map_slot(printers, KEY_OF(image->shape), 0);
    const TupleTableSlot *slot = image_slot(image);

    if (!*printer)
        *printer = printer_for(image->shape);
    appendStringInfoChar(out, sign);
    appendStringInfoString(out, (*printer)->table);
    for (int i = 0; i < image->shape->columns->natts; i++)
    {
        appendStringInfoChar(out, '\t');
        if (slot->tts_isnull[i] || TupleDescAttr(image->shape->columns, i)->attisdropped)
        {
            appendStringInfoString(out, "\\N");
            continue;
        }

        char *text = OutputFunctionCall(&(*printer)->outputs[i], slot->tts_values[i]);

        for (const char *c = text; *c; c++)
            if (*c == '\t' || *c == '\r' || *c == '\n' || *c == '\\')
                appendStringInfo(out, "\\%03o", *c);
            else
                appendStringInfoCharMacro(out, *c);
        pfree(text);
    }
    appendStringInfoChar(out, '\r');
}

void
changes_append(StringInfo out)
{
    Map printers = {0};

    vector_foreach(const Row, row, history->rows)
        if (row->writes.count > 0)
        {
            append_row(out, &printers, '-', write_before(row->writes.items[0]));
            append_row(out, &printers, '+', write_after(vector_last(&row->writes)));
        }
    map_free(&printers);
}
