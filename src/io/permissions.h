/* Passing on who may use a local file, when a new one is about to replace it. */
#ifndef BT_IO_PERMISSIONS_H
#define BT_IO_PERMISSIONS_H

/* Gives the open file `to` the owner, mode, ACL and other extended attributes of `from`, as far as
 * this process may. Returns 0 or an errno value. An ACL that cannot be kept is a failure. */
int bt_copy_permissions(int to, int from);

#endif
