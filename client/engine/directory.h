/*
 * directory.h
 *    Temporary directories that cannot be forgotten, and copying of trees.
 *
 * Root works here in directories that another user owns, so everything goes
 * through file descriptors and follows no symbolic link.
 */
#ifndef ISOLATE_ENGINE_DIRECTORY_H
#define ISOLATE_ENGINE_DIRECTORY_H

#include <glib.h>
#include <sys/types.h>

/* Who is to own new files. */
typedef struct Account
{
    uid_t uid;
    gid_t gid;
} Account;

/* A 0700 directory, locked for as long as the process that made it lives. */
typedef struct Directory
{
    char *path;
    int fd;
} Directory;

/* Also removes those that dead processes of this user, or of the account, left in the parent. */
extern Directory *directory_create(const char *parent, Account account, GError **error);

/* Removes it with all that it holds, and frees it. */
extern void directory_remove(Directory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Directory, directory_remove)

/* Copies a file or a tree, named as for openat(). */
extern gboolean directory_copy(int from_parent, const char *from, int to_parent, const char *to,
                               Account account, GError **error);

#endif
