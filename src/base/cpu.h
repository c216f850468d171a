/* Choosing vector kernels at run time. */
#ifndef BT_BASE_CPU_H
#define BT_BASE_CPU_H

#include "batten/base.h"

#ifdef __x86_64__
#define BT_HAS_AVX2_KERNELS 1
#define BT_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define BT_HAS_AVX2_KERNELS 0
#endif

/* Whether BT_TARGET_AVX2 functions may run. BATTEN_PORTABLE=1 in the environment says no. */
bool bt_cpu_has_avx2(void);
/* For tests that compare a kernel with its portable twin. */
void bt_cpu_force_portable(bool portable);

/* The cores that this process may run on. */
int bt_cpu_count(void);

#endif
