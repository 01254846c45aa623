#include "postgres.h"

#include "history/shape.h"
#include "sieve/pin.h"

/* Stands for no row, or a null.  No pin admits it, so a row that really holds it is not known. */
#define NO_VALUE PG_INT64_MIN

Pin
pin_of(const ReadEvent *event)
{
    const char *cursor = EVENT_TAIL(event);

    tail_skip_columns(&cursor);

    Pin pin = {RANGE_OF_ALL, tail_skip_columns(&cursor) > 0};
    const char *end = cursor + event->predicate_size;

    pin.range.least = NO_VALUE + 1;
    while (cursor < end && range_takes(&pin.range, (const TermEntry *) cursor))
    {
        const TermEntry *term = tail_take(&cursor, sizeof(TermEntry));
        bool isnull;
        Datum value = tail_take_value(&cursor, &isnull);

        if (!isnull)
            range_narrow(&pin.range, term, value);
    }
    return pin;
}

void
pin_read_column(const Range *range, KeptWrite *kept)
{
    Image images[2];

    write_images((const WriteEvent *) (kept + 1), kept->shape, &images[0], &images[1]);
    kept->column = range->column;
    kept->type = range->type;
    kept->is_known = true;
    for (int i = 0; i < 2; i++)
    {
        bool isnull = true;
        Datum value = 0;

        if (image_has_column(&images[i], range->column, range->type))
            value = image_value(&images[i], range->column, &isnull);
        else if (image_exists(&images[i]))
            kept->is_known = false;
        kept->values[i] = isnull ? NO_VALUE : range_number(range->type, value);
        kept->is_known &= isnull || kept->values[i] != NO_VALUE;
    }
}
