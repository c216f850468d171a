/* Which kernels the processor can run. */
#ifndef BT_BASE_CPU_H
#define BT_BASE_CPU_H

#include "base/kernels.h"

/* The best table that this processor can run. BATTEN_PORTABLE=1 in the environment chooses the
 * portable one. */
const bt_kernels *bt_cpu_kernels(void);
/* For tests that compare the tables. */
void bt_cpu_force_portable(bool portable);

#endif
