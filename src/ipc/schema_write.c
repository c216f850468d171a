#include "ipc/schema_write.h"

#include "ipc/types.h"

typedef struct schema_writer {
    bt_flat_builder *builder;
    int64_t next_id;
} schema_writer;

size_t bt_ipc_pair_write(bt_flat_builder *builder, bt_flat_link from, batten_key_value pair) {
    bt_flat_slot slots[BT_PAIR_SLOTS] = {bt_flat_link_if(true), bt_flat_link_if(true)};
    bt_flat_add_table(builder, from, slots, BT_PAIR_SLOTS);
    bt_flat_add_string(builder, slots[BT_PAIR_KEY].link, pair.key);
    return bt_flat_add_string(builder, slots[BT_PAIR_VALUE].link, pair.value);
}

void bt_ipc_pairs_write(bt_flat_builder *builder, bt_flat_link from, const batten_key_value *pairs,
                        size_t count) {
    bt_flat_link first = bt_flat_add_links(builder, from, count);
    for (size_t i = 0; i < count; i++) {
        bt_ipc_pair_write(builder, bt_flat_nth_link(first, i), pairs[i]);
    }
}

static void write_encoding(schema_writer *writer, bt_flat_link from, const batten_schema *field) {
    bt_flat_slot slots[BT_ENCODING_SLOTS] = {
        [BT_ENCODING_ID] = {8, writer->next_id++},
        [BT_ENCODING_INDEX_TYPE] = bt_flat_link_if(true),
        [BT_ENCODING_IS_ORDERED] = {1, field->ordered},
    };
    bt_flat_add_table(writer->builder, from, slots, BT_ENCODING_SLOTS);
    batten_schema indices = {.type = field->index_type};
    bt_ipc_type_write(writer->builder, slots[BT_ENCODING_INDEX_TYPE].link, &indices);
}

static batten_status write_fields(schema_writer *writer, bt_flat_link from,
                                  const batten_schema *parent, batten_error *err);

static batten_status write_field(schema_writer *writer, bt_flat_link from,
                                 const batten_schema *field, batten_error *err) {
    bool is_encoded = field->type == BATTEN_TYPE_DICTIONARY;
    const batten_schema *values = is_encoded ? field->children[0] : field;
    if (values->type == BATTEN_TYPE_DICTIONARY) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "field '%s': Arrow's IPC format cannot hold a dictionary of dictionaries",
                       field->name);
    }
    bt_flat_slot slots[BT_FIELD_SLOTS] = {
        [BT_FIELD_NAME] = bt_flat_link_if(true),
        [BT_FIELD_NULLABLE] = {1, field->nullable},
        [BT_FIELD_TYPE_TAG] = {1, bt_ipc_type_tag(values->type)},
        [BT_FIELD_TYPE] = bt_flat_link_if(true),
        [BT_FIELD_ENCODING] = bt_flat_link_if(is_encoded),
        [BT_FIELD_CHILDREN] = bt_flat_link_if(true),
        [BT_FIELD_METADATA] = bt_flat_link_if(field->metadata_count > 0),
    };
    bt_flat_builder *builder = writer->builder;
    bt_flat_add_table(builder, from, slots, BT_FIELD_SLOTS);
    bt_flat_add_string(builder, slots[BT_FIELD_NAME].link, bt_text(field->name));
    bt_ipc_type_write(builder, slots[BT_FIELD_TYPE].link, values);
    if (is_encoded) write_encoding(writer, slots[BT_FIELD_ENCODING].link, field);
    if (field->metadata_count > 0) {
        bt_ipc_pairs_write(builder, slots[BT_FIELD_METADATA].link, field->metadata,
                           field->metadata_count);
    }
    return write_fields(writer, slots[BT_FIELD_CHILDREN].link, values, err);
}

static batten_status write_fields(schema_writer *writer, bt_flat_link from,
                                  const batten_schema *parent, batten_error *err) {
    bt_flat_link first = bt_flat_add_links(writer->builder, from, parent->child_count);
    for (size_t i = 0; i < parent->child_count; i++) {
        BT_TRY(write_field(writer, bt_flat_nth_link(first, i), parent->children[i], err));
    }
    return BATTEN_OK;
}

batten_status bt_ipc_schema_write(bt_flat_builder *builder, bt_flat_link from,
                                  const batten_schema *schema, batten_error *err) {
    bt_flat_slot slots[BT_SCHEMA_SLOTS] = {
        [BT_SCHEMA_FIELDS] = bt_flat_link_if(true),
        [BT_SCHEMA_METADATA] = bt_flat_link_if(schema->metadata_count > 0),
    };
    bt_flat_add_table(builder, from, slots, BT_SCHEMA_SLOTS);
    schema_writer writer = {.builder = builder};
    BT_TRY(write_fields(&writer, slots[BT_SCHEMA_FIELDS].link, schema, err));
    if (schema->metadata_count > 0) {
        bt_ipc_pairs_write(builder, slots[BT_SCHEMA_METADATA].link, schema->metadata,
                           schema->metadata_count);
    }
    return bt_vec_check(builder->vec, err);
}
