#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(const bt_kernels *) chosen;

static const bt_kernels *detect(void) {
    const char *portable = getenv("BATTEN_PORTABLE");
    if (portable && portable[0] == '1') return &bt_portable_kernels;
#ifdef BT_HAS_AVX2_KERNELS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return &bt_avx2_kernels;
#endif
    return &bt_portable_kernels;
}

const bt_kernels *bt_cpu_kernels(void) {
    const bt_kernels *kernels = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!kernels) chosen = kernels = detect();
    return kernels;
}

void bt_cpu_force_portable(bool portable) {
    chosen = portable ? &bt_portable_kernels : NULL;
}
