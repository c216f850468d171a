/* Locks that fork() never leaves held.
 *
 * A forked child has only the thread that forked, so a lock that another thread held at that moment
 * would stay locked for ever. State that outlives a call is therefore guarded by these, which
 * fork() waits for. */
#ifndef BT_BASE_LOCK_H
#define BT_BASE_LOCK_H

/* Locks the state that `object` stands for. Objects share a fixed set of mutexes, so hold only one
 * at a time, and briefly: never across I/O, decoding, or a release that may run a destructor. */
void bt_lock(const void *object);
void bt_unlock(const void *object);

/* Makes fork() wait, around a call into a library that takes a process-wide lock of its own (the
 * time zone's, the locale's, iconv's). Any number of threads may do so at once. In between, never
 * call a caller's callback: it may wait for the thread that is forking. */
void bt_defer_forks(void);
void bt_allow_forks(void);

#endif
