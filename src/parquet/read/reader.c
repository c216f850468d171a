#include "parquet/read/reader.h"

const bt_pq_metadata *bt_pq_metadata_of(const bt_reader *reader) {
    return &((const bt_pq_reader *)reader)->metadata;
}

const bt_pq_field *bt_pq_field_at(const bt_pq_reader *reader, bt_field_path path) {
    const bt_pq_field *field = &reader->metadata.fields;
    for (size_t i = 0; i < path.depth; i++) {
        if (path.children[i] >= field->child_count) return NULL;
        field = &field->children[path.children[i]];
    }
    return field;
}
