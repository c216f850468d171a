#include "parquet/salvage/edits.h"

#include "base/interrupt.h"

/* The signpost that begins an edit has a random number and a checksum after its head. */
enum { BEGINNING_SIZE = BT_PQ_SIGNPOST_HEAD_SIZE + sizeof(uint64_t) + sizeof(uint32_t) };

/* Moves `*offset` on to the next place where the tag lies. */
static bool seek(batten_bytes content, const char *tag, uint64_t *offset) {
    const uint8_t *found =
        memmem(content.data + *offset, content.size - *offset, tag, BT_PQ_TAG_SIZE);
    if (found) *offset = (uint64_t)(found - content.data);
    return found != NULL;
}

/* Whether a whole signpost that begins an edit lies there. If so, gives its random number. */
static bool read_beginning(batten_bytes content, uint64_t offset, uint64_t *nonce) {
    batten_bytes body;
    bt_bytes_take(&content, offset);
    content.size = BT_MIN(content.size, BEGINNING_SIZE);
    if (!bt_pq_signpost_take(&content, BT_PQ_BEGIN_EDIT_SIGNPOST, &body) ||
        body.size != sizeof *nonce) {
        return false;
    }
    *nonce = bt_load_u64(body.data);
    return true;
}

static bool began_at(batten_bytes content, const bt_pq_edit_signpost *signpost) {
    uint64_t nonce;
    return read_beginning(content, signpost->begin_offset, &nonce) && nonce == signpost->nonce;
}

/* The signpost that ends an edit starts with its own offset, which tells it from a value. */
static bool states_its_offset(batten_bytes content, uint64_t offset) {
    return bt_fits(offset + BT_PQ_SIGNPOST_HEAD_SIZE, sizeof offset, content.size) &&
           bt_load_u64(content.data + offset + BT_PQ_SIGNPOST_HEAD_SIZE) == offset;
}

/* Reads the signpost at `offset`, of an edit that must have begun at `from` or later. */
static bool read_edit(batten_bytes content, uint64_t from, uint64_t offset, bt_pq_found_edit *out) {
    bt_pq_edit_signpost *signpost = &out->signpost;
    batten_bytes rest = {content.data + offset, content.size - offset}, body;
    if (!bt_pq_signpost_take(&rest, BT_PQ_END_EDIT_SIGNPOST, &body) || body.size < sizeof *signpost)
        return false;
    memcpy(signpost, bt_bytes_take(&body, sizeof *signpost), sizeof *signpost);
    out->footer =
        (batten_bytes){bt_bytes_take(&body, signpost->footer_size), signpost->footer_size};
    out->entries = body;
    out->end = content.size - rest.size;
    return out->footer.data && signpost->begin_offset >= from && signpost->begin_offset < offset &&
           signpost->kept_groups >= 0 && signpost->kept_rows >= 0 && began_at(content, signpost);
}

batten_status bt_pq_find_edits(batten_bytes content, bt_vec *out, batten_error *err) {
    for (uint64_t from = 0, at = 0; seek(content, BT_PQ_END_EDIT_SIGNPOST, &at);) {
        BT_TRY(bt_check_interrupt(err));
        uint64_t offset = at;
        at += BT_PQ_TAG_SIZE;
        if (!states_its_offset(content, offset)) continue;
        /* No byte is checksummed twice, however many signposts claim it. */
        uint64_t size = bt_load_u32(content.data + at);
        if (bt_fits(at, size, content.size)) at += size;
        bt_pq_found_edit edit;
        if (!read_edit(content, from, offset, &edit)) continue;
        bt_vec_append(out, &edit, sizeof edit);
        from = edit.end;
    }
    return bt_vec_check(out, err);
}

bool bt_pq_has_trace_of_edit(batten_bytes content, uint64_t from) {
    for (uint64_t at = from, nonce; seek(content, BT_PQ_BEGIN_EDIT_SIGNPOST, &at);
         at += BT_PQ_TAG_SIZE) {
        if (read_beginning(content, at, &nonce)) return true;
    }
    for (uint64_t at = from; seek(content, BT_PQ_END_EDIT_SIGNPOST, &at); at += BT_PQ_TAG_SIZE) {
        if (states_its_offset(content, at)) return true;
    }
    return false;
}
