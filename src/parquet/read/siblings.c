#include "parquet/read/siblings.h"

typedef struct recorded_page {
    size_t start, repetition_size, definition_size; /* Within the record's `bytes`. */
    size_t level_count;
    bt_pq_slots slots; /* Without their validity, which may move until the finish. */
} recorded_page;

typedef struct bt_pq_level_record {
    struct bt_pq_level_record *older;
    bt_span page_numbers;
    bt_vec bytes;
    bt_pq_decoded *decoded; /* Only its nesting is read. */
    recorded_page pages[];
} level_record;

bool bt_pq_are_siblings(const bt_pq_field *a, const bt_pq_field *b) {
    return a->list_depth > 0 && a->parent == b->parent && a->valid_level == b->valid_level &&
           a->schema->nullable == b->schema->nullable;
}

static void free_record(level_record *record) {
    if (!record) return;
    bt_release(record->decoded);
    bt_vec_free(&record->bytes);
    bt_free(record);
}

void bt_pq_siblings_end(bt_pq_siblings *siblings) {
    for (level_record *record = siblings->newest, *older; record; record = older) {
        older = record->older;
        free_record(record);
    }
}

batten_status bt_pq_sharing_begin(bt_pq_siblings *siblings, bt_span pages, bt_pq_level_sharing *out,
                                  batten_error *err) {
    *out = (bt_pq_level_sharing){siblings};
    for (out->followed = siblings->newest; out->followed; out->followed = out->followed->older) {
        bt_span recorded = out->followed->page_numbers;
        if (recorded.start == pages.start && recorded.count == pages.count) return BATTEN_OK;
    }
    out->own = bt_alloc_zeroed(1, sizeof *out->own + (size_t)pages.count * sizeof(recorded_page));
    if (!out->own) return bt_no_memory(err);
    out->own->page_numbers = pages;
    return BATTEN_OK;
}

static bt_pq_levels recorded_levels(const level_record *record, size_t number) {
    const recorded_page *page = &record->pages[number];
    const uint8_t *first = record->bytes.data + page->start;
    return (bt_pq_levels){{first, page->repetition_size},
                          {first + page->repetition_size, page->definition_size},
                          page->level_count};
}

static bool are_equal(bt_pq_levels a, bt_pq_levels b) {
    return a.count == b.count && bt_bytes_equal(a.repetitions, b.repetitions) &&
           bt_bytes_equal(a.definitions, b.definitions);
}

static bt_pq_nesting *leaf_nesting(const bt_pq_level_decoder *decoder) {
    return &decoder->decoded->nesting[decoder->decoded->depth - 1];
}

/* Decodes the levels that were passed over, since the sibling's turn out to differ after them. */
static batten_status catch_up(bt_pq_level_sharing *sharing, bt_pq_level_decoder *decoder,
                              size_t page_count, batten_error *err) {
    const level_record *record = sharing->followed;
    sharing->followed = NULL;
    leaf_nesting(decoder)->length = 0;
    for (size_t i = 0, present; i < page_count; i++)
        BT_TRY(bt_pq_levels_decode(decoder, recorded_levels(record, i), &present, err));
    return BATTEN_OK;
}

batten_status bt_pq_sharing_decode(bt_pq_level_sharing *sharing, bt_pq_level_decoder *decoder,
                                   bt_pq_levels levels, bt_pq_slots *out, batten_error *err) {
    const level_record *followed = sharing->followed;
    bt_pq_nesting *nesting = leaf_nesting(decoder);
    size_t number = sharing->next_page++;
    if (followed && are_equal(levels, recorded_levels(followed, number))) {
        *out = followed->pages[number].slots;
        out->validity = bt_pq_leaf_nesting(followed->decoded)->validity.data;
        nesting->length += (int64_t)out->count;
        return BATTEN_OK;
    }
    if (followed) BT_TRY(catch_up(sharing, decoder, number, err));
    *out = (bt_pq_slots){.start = nesting->length};
    BT_TRY(bt_pq_levels_decode(decoder, levels, &out->present, err));
    out->count = (size_t)(nesting->length - out->start);
    level_record *own = sharing->own;
    if (own) {
        own->pages[number] = (recorded_page){own->bytes.size, levels.repetitions.size,
                                             levels.definitions.size, levels.count, *out};
        bt_vec_append(&own->bytes, levels.repetitions.data, levels.repetitions.size);
        bt_vec_append(&own->bytes, levels.definitions.data, levels.definitions.size);
        BT_TRY(bt_vec_check(&own->bytes, err));
    }
    out->validity = nesting->validity.data;
    return BATTEN_OK;
}

batten_status bt_pq_sharing_finish(bt_pq_level_sharing *sharing, bt_pq_level_decoder *decoder,
                                   batten_error *err) {
    if (sharing->followed) {
        for (size_t i = 0; i < decoder->decoded->depth; i++) {
            const bt_pq_nesting *theirs = &sharing->followed->decoded->nesting[i];
            bt_pq_nesting *ours = &decoder->decoded->nesting[i];
            *ours =
                (bt_pq_nesting){ours->field, theirs->length, bt_buffer_retain(&theirs->validity),
                                bt_buffer_retain(&theirs->offsets), theirs->offset_width};
        }
        return BATTEN_OK;
    }
    BT_TRY(bt_pq_levels_finish(decoder, err));
    level_record *own = sharing->own;
    if (!own) return BATTEN_OK;
    sharing->own = NULL;
    own->decoded = bt_retain(decoder->decoded);
    own->older = sharing->siblings->newest;
    while (!atomic_compare_exchange_weak(&sharing->siblings->newest, &own->older, own)) continue;
    return BATTEN_OK;
}

void bt_pq_sharing_end(bt_pq_level_sharing *sharing) {
    free_record(sharing->own);
}
