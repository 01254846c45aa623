/*
 * answer.h
 *    Turns what libmariadb has just read into the connection's answer.
 */
#ifndef ISOLATE_ENGINE_MYSQL_ANSWER_H
#define ISOLATE_ENGINE_MYSQL_ANSWER_H

#include "engine/mysql/connection.h"

extern void my_answer_begin_rows(MyConnection *connection);
extern void my_answer_take_row(MyConnection *connection, MYSQL_ROW row);
extern void my_answer_end_rows(MyConnection *connection, gboolean failed);

/* For a result without rows. */
extern void my_answer_take_count(MyConnection *connection);
extern void my_answer_take_error(MyConnection *connection);

/* Moves one statement's answer to the end of its message's reply, and frees it. */
extern void my_answer_merge(Reply *reply, Reply *answer);

#endif
