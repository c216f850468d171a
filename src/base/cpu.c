#include "base/cpu.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { UNKNOWN, PORTABLE, AVX2 };
static atomic_int kernels = UNKNOWN;

static int detect_kernels(void) {
    const char *portable = getenv("BATTEN_PORTABLE");
    if (portable && portable[0] == '1') return PORTABLE;
#if BT_HAS_AVX2_KERNELS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return AVX2;
#endif
    return PORTABLE;
}

bool bt_cpu_has_avx2(void) {
    int chosen = atomic_load_explicit(&kernels, memory_order_relaxed);
    if (chosen == UNKNOWN) {
        chosen = detect_kernels();
        atomic_store(&kernels, chosen);
    }
    return chosen == AVX2;
}

void bt_cpu_force_portable(bool portable) {
    atomic_store(&kernels, portable ? PORTABLE : UNKNOWN);
}

int bt_cpu_count(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int)online : 1;
}
