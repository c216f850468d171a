#include "array/zeros.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { SMALLEST_POWER = 20, LARGEST_POWER = 36 };

/* One mapping for each power of two. Each is made when it is first needed, and kept. */
static _Atomic(void *) mappings[LARGEST_POWER + 1];

static const void *mapping_of(int power) {
    void *known = atomic_load(&mappings[power]);
    if (known) return known;
    size_t size = ((size_t)1 << power) + BT_BUFFER_MARGIN;
    void *made = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED) return NULL;
    if (atomic_compare_exchange_strong(&mappings[power], &known, made)) return made;
    munmap(made, size); /* Another thread was first. */
    return known;
}

batten_status bt_buffer_of_zeros(size_t count, size_t width, bt_buffer *out, batten_error *err) {
    size_t size;
    if (!bt_multiply(count, width, &size) || size > (size_t)1 << LARGEST_POWER)
        return bt_no_memory(err);
    int power = SMALLEST_POWER;
    while (size > (size_t)1 << power) power++;
    const void *zeros = mapping_of(power);
    if (!zeros) return bt_no_memory(err);
    *out = (bt_buffer){zeros, size};
    return BATTEN_OK;
}
