#include "writer/store/tiers.h"

/* A commit of this size is not copied, unless it is spread thinly over very many columns. */
#define LARGE_COMMIT (512 * BT_KIB)
#define LARGE_CHUNK (32 * BT_KIB)
/* A merged batch goes on merging up to this size, so that 16 of them fit in memory at ease. */
#define LARGE_BATCH (8 * BT_MIB)
#define MAX_MERGED_SIZE (BT_TIER_WIDTH * LARGE_BATCH)
/* Copying a batch of this size costs less than the syncs of a commit do. */
#define TINY_BATCH (64 * BT_KIB)

enum {
    DEFAULT_MAX_ROWS = 1 << 20,
    MAX_MERGED_BATCHES = 4096, /* Each is an array for every column while it is read. */
    FINAL_RATIO = 4,
};

static int64_t max_rows_of(const bt_tier_rules *rules) {
    return rules->max_rows > 0 ? rules->max_rows : DEFAULT_MAX_ROWS;
}

bool bt_tiers_is_small(const bt_tier_batch *batch, const bt_tier_rules *rules) {
    if (batch->commits == 0 || batch->size >= LARGE_BATCH || batch->rows > max_rows_of(rules) / 2)
        return false;
    return batch->commits > 1 ||
           batch->size < BT_MAX(LARGE_COMMIT, rules->leaf_count * LARGE_CHUNK);
}

static int tier_of(int64_t commits) {
    int tier = 0;
    for (; commits >= BT_TIER_WIDTH; commits /= BT_TIER_WIDTH) tier++;
    return tier;
}

/* Where the merge starts that the last of `count` small batches set off; `count` if there is none.
 * The result of one tier's merge counts towards the next, and both are then done at once. */
static size_t start_of_full_tiers(const bt_tier_batch *batches, size_t count) {
    size_t start = count;
    int64_t commits = 0;
    int64_t full = BT_TIER_WIDTH;
    for (size_t next = count, tier = 0; next > 0 && full < INT32_MAX; tier++) {
        while (next > 0 && tier_of(batches[next - 1].commits) <= (int)tier)
            commits += batches[--next].commits;
        if (commits >= full) start = next;
        full *= BT_TIER_WIDTH;
    }
    return start;
}

/* At the end a batch joins those after it unless it dwarfs them. A program that opens the log for
 * each row thus does not copy the same rows at every close. */
static size_t start_of_final_merge(const bt_tier_batch *batches, size_t count) {
    size_t start = count - 1;
    for (uint64_t size = batches[start].size; start > 0; size += batches[--start].size) {
        if (batches[start - 1].size > BT_MAX(FINAL_RATIO * size, TINY_BATCH)) break;
    }
    return start;
}

/* Cuts the batches from `start` to `end` into merges that respect the limits. */
static size_t add_merges(const bt_tier_batch *batches, size_t start, size_t end,
                         const bt_tier_rules *rules, bt_vec *merges) {
    size_t saved = 0;
    while (start < end) {
        size_t count = 0;
        bt_tier_batch total = {0};
        for (; start + count < end && count < MAX_MERGED_BATCHES; count++) {
            total.rows += batches[start + count].rows;
            total.size += batches[start + count].size;
            if (total.rows > max_rows_of(rules) || total.size > MAX_MERGED_SIZE) break;
        }
        BT_ASSERT(count > 0); /* A small batch is within the limits. */
        if (count > 1)
            bt_vec_append(merges, &(bt_span){(int64_t)start, (int64_t)count}, sizeof(bt_span));
        saved += count - 1;
        start += count;
    }
    return saved;
}

size_t bt_tiers_plan(const bt_tier_batch *batches, size_t count, const bt_tier_rules *rules,
                     bt_vec *merges) {
    size_t saved = 0;
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        while (end < count && bt_tiers_is_small(&batches[end], rules)) end++;
        /* Small batches before a large one get no more neighbours, so they all merge now. */
        if (end == count) {
            size_t skipped = start_of_full_tiers(batches + start, end - start);
            if (rules->is_final)
                skipped = BT_MIN(skipped, start_of_final_merge(batches + start, end - start));
            start += skipped;
        }
        saved += add_merges(batches, start, end, rules, merges);
    }
    return saved;
}
