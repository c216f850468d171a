/* The process's one context: its threads, cache size and memory limit, which batten/config.h
 * describes and reads. Each is what the program set, or else follows the environment. */
#ifndef BT_BASE_CONTEXT_H
#define BT_BASE_CONTEXT_H

#include "batten/config.h"

/* Takes changes that batten_configure() has checked, and looks at the environment again. */
void bt_context_set(const batten_config *changes);

/* The threads for a call whose own option is `requested`, where 0 asks for the default. */
static inline int bt_thread_count(int requested) {
    return requested > 0 ? requested : batten_threads();
}

#endif
