#include "scenario/value.h"

#include <string.h>

#define DIGITS "0123456789"

static void
value_free(gpointer data)
{
    Value *value = data;

    g_free(value->name);
    g_clear_pointer(&value->text, g_ref_string_release);
    g_free(value);
}

GPtrArray *
values_new(void)
{
    return g_ptr_array_new_with_free_func(value_free);
}

void
values_add(GPtrArray *values, const char *name, const char *text, guint type)
{
    Value *value = g_new(Value, 1);

    *value = (Value){g_strdup(name), text != NULL ? g_ref_string_new(text) : NULL, type};
    g_ptr_array_add(values, value);
}

void
values_add_copy(GPtrArray *values, const char *name, const Value *other)
{
    values_add(values, name, NULL, other->type);
    if (other->text != NULL)
        ((Value *) values->pdata[values->len - 1])->text = g_ref_string_acquire(other->text);
}

const Value *
values_find(const GPtrArray *values, const char *name)
{
    for (guint i = values != NULL ? values->len : 0; i > 0; i--)
        if (g_ascii_strcasecmp(((const Value *) values->pdata[i - 1])->name, name) == 0)
            return values->pdata[i - 1];
    return NULL;
}

void
values_set(GPtrArray *values, const char *name, const char *text, guint type)
{
    const Value *old = values_find(values, name);

    values_add(values, name, text, type);
    if (old != NULL)
        g_ptr_array_remove(values, (gpointer) old);
}

void
values_merge(GPtrArray *values, const GPtrArray *others)
{
    for (guint i = 0; others != NULL && i < others->len; i++)
    {
        const Value *value = others->pdata[i];

        g_ptr_array_remove(values, (gpointer) values_find(values, value->name));
        values_add_copy(values, value->name, value);
    }
}

gboolean
values_are_positional(const GPtrArray *values)
{
    return values != NULL && values->len > 0 && ((const Value *) values->pdata[0])->name[0] == '$';
}

/* More digits than these are no number to the server, and more likely part of a hash. */
static gboolean
is_exponent(const char *text)
{
    return g_ascii_tolower(*text) == 'e' &&
           g_ascii_string_to_signed(text + 1, 10, -999, 999, NULL, NULL);
}

/* A leading zero, as in a postcode or a SQLSTATE, marks text.  So does a phone number's plus. */
ValueType
value_literal_type(const char *text)
{
    const char *digits = text + (*text == '-');
    gsize whole = strspn(digits, DIGITS);
    gsize fraction = digits[whole] == '.' ? strspn(digits + whole + 1, DIGITS) : 0;
    const char *rest = digits + whole + (digits[whole] == '.') + fraction;

    if (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "false") == 0)
        return TYPE_BOOLEAN;
    if (whole + fraction == 0 || (*digits == '0' && whole > 1) ||
        (*rest != '\0' && !is_exponent(rest)))
        return TYPE_UNKNOWN;
    if (g_ascii_string_to_signed(text, 10, G_MININT32, G_MAXINT32, NULL, NULL))
        return TYPE_INTEGER;
    return g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, NULL, NULL) ? TYPE_BIGINT
                                                                                  : TYPE_NUMERIC;
}
