/* The C interface as it was released, which programs have compiled in. This file stops compiling if
 * a header departs from it, and check_exports.cmake takes the list of symbols from it.
 *
 * Adding is fine: pin the new function, value or member here. Never change or remove a line. */
#include "batten/batten.h"

#define PIN(holds, what)                                                                           \
    _Static_assert(holds, what " changed, which breaks released programs: add a new one instead")
/* Offsets and sizes are those of 64-bit targets. */
#define PIN_LAYOUT(holds, what) PIN(sizeof(void *) != 8 || (holds), what)
#define POINTS_TO(pointer, type) _Generic(pointer, __typeof__(type) *: true, default: false)

#define PIN_VALUE(name, value) PIN((name) == (value), #name)
#define PIN_TYPE(name, type) PIN(POINTS_TO((name *)0, type), #name)
#define PIN_FUNCTION(name, result, parameters) PIN(POINTS_TO(&(name), result parameters), #name)
#define PIN_MEMBER(record, offset, name, type)                                                     \
    PIN(POINTS_TO(&((record *)0)->name, type), "the type of " #record "." #name);                  \
    PIN_LAYOUT(offsetof(record, name) == (offset), "the place of " #record "." #name)
/* For a struct that programs allocate, and that does not state its size. */
#define PIN_SIZE(record, size) PIN_LAYOUT(sizeof(record) == (size), "the size of " #record)
/* For one that does. A member added later would lie in its padding, where an older program leaves
 * anything, so it must end with none. This is the one kind of line that moves on as it grows. */
#define PIN_LAST(record, name)                                                                     \
    _Static_assert(sizeof(void *) != 8 ||                                                          \
                       offsetof(record, name) + sizeof((record *)0)->name == sizeof(record),       \
                   #record " may grow, at its end: name its last member here, and leave no "       \
                           "padding after that")

/* array.h */
PIN_FUNCTION(batten_array_import, batten_status,
             (const batten_schema *, struct ArrowArray *, batten_array **, batten_error *));
PIN_FUNCTION(batten_array_export, batten_status,
             (const batten_array *, struct ArrowArray *, batten_error *));
PIN_FUNCTION(batten_array_retain, batten_array *, (const batten_array *));
PIN_FUNCTION(batten_array_release, void, (const batten_array *));
PIN_FUNCTION(batten_array_schema, const batten_schema *, (const batten_array *));
PIN_FUNCTION(batten_array_length, int64_t, (const batten_array *));
PIN_FUNCTION(batten_array_size, uint64_t, (const batten_array *));
PIN_FUNCTION(batten_array_slice, batten_status,
             (const batten_array *, int64_t, int64_t, batten_array **, batten_error *));

/* base.h */
PIN_VALUE(BATTEN_OK, 0);
PIN_VALUE(BATTEN_INVALID, 1);
PIN_VALUE(BATTEN_NOT_FOUND, 2);
PIN_VALUE(BATTEN_OUT_OF_RANGE, 3);
PIN_VALUE(BATTEN_NO_MEMORY, 4);
PIN_VALUE(BATTEN_IO, 5);
PIN_VALUE(BATTEN_CORRUPT, 6);
PIN_VALUE(BATTEN_UNSUPPORTED, 7);
PIN_VALUE(BATTEN_SCHEMA, 8);
PIN_VALUE(BATTEN_STALE, 9);
PIN_VALUE(BATTEN_LOCKED, 10);
PIN_VALUE(BATTEN_LIMIT, 11);
PIN_VALUE(BATTEN_INTERRUPTED, 12);
PIN_VALUE(BATTEN_FORMAT_AUTO, 0);
PIN_VALUE(BATTEN_FORMAT_PARQUET, 1);
PIN_VALUE(BATTEN_FORMAT_ARROW, 2);
PIN_VALUE(BATTEN_FORMAT_ARROW_STREAM, 3);
PIN_VALUE(BATTEN_COMPRESSION_AUTO, 0);
PIN_VALUE(BATTEN_COMPRESSION_NONE, 1);
PIN_VALUE(BATTEN_COMPRESSION_ZSTD, 2);
PIN_VALUE(BATTEN_COMPRESSION_LZ4, 3);
PIN_VALUE(BATTEN_COMPRESSION_SNAPPY, 4);
PIN_VALUE(BATTEN_COMPRESSION_GZIP, 5);
PIN_VALUE(BATTEN_COMPRESSION_BROTLI, 6);
PIN_VALUE(BATTEN_CHECKSUMS_AUTO, 0);
PIN_VALUE(BATTEN_CHECKSUMS_ALWAYS, 1);
PIN_VALUE(BATTEN_CHECKSUMS_NEVER, 2);
PIN_MEMBER(batten_error, 0, status, batten_status);
PIN_MEMBER(batten_error, 4, system_errno, int);
PIN_MEMBER(batten_error, 8, message, char[1016]);
PIN_SIZE(batten_error, 1024);
PIN_MEMBER(batten_bytes, 0, data, const uint8_t *);
PIN_MEMBER(batten_bytes, 8, size, size_t);
PIN_SIZE(batten_bytes, 16);
PIN_MEMBER(batten_key_value, 0, key, batten_bytes);
PIN_MEMBER(batten_key_value, 16, value, batten_bytes);
PIN_SIZE(batten_key_value, 32);
PIN_FUNCTION(batten_version, const char *, (void));
PIN_FUNCTION(batten_free, void, (void *));
PIN_FUNCTION(batten_set_interrupt_check, void, (bool (*)(void *), void *));

/* buffers.h */
PIN_MEMBER(batten_buffers, 0, length, int64_t);
PIN_MEMBER(batten_buffers, 8, offset, int64_t);
PIN_MEMBER(batten_buffers, 16, validity, batten_bytes);
PIN_MEMBER(batten_buffers, 32, offsets, batten_bytes);
PIN_MEMBER(batten_buffers, 48, values, batten_bytes);
PIN_MEMBER(batten_buffers, 64, block_count, size_t);
PIN_SIZE(batten_buffers, 72);
PIN_FUNCTION(batten_array_buffers, batten_buffers, (const batten_array *));
PIN_FUNCTION(batten_array_block, batten_bytes, (const batten_array *, size_t));
PIN_FUNCTION(batten_array_child, const batten_array *, (const batten_array *, size_t));
PIN_FUNCTION(batten_array_trim, batten_status,
             (const batten_array *, batten_array **, batten_error *));
PIN_FUNCTION(batten_array_from_buffers, batten_status,
             (const batten_schema *, const batten_buffers *, const batten_bytes *,
              batten_array *const *, void (*)(void *), void *, batten_array **, batten_error *));

/* builder.h */
PIN_FUNCTION(batten_builder_new, batten_status, (batten_builder **, batten_error *));
PIN_FUNCTION(batten_builder_free, void, (batten_builder *));
PIN_FUNCTION(batten_builder_begin_record, void, (batten_builder *));
PIN_FUNCTION(batten_builder_begin_list, void, (batten_builder *));
PIN_FUNCTION(batten_builder_begin_map, void, (batten_builder *));
PIN_FUNCTION(batten_builder_begin_columns, void, (batten_builder *));
PIN_FUNCTION(batten_builder_end, void, (batten_builder *));
PIN_FUNCTION(batten_builder_key, batten_builder *, (batten_builder *, const char *));
PIN_FUNCTION(batten_builder_key_sized, batten_builder *, (batten_builder *, const char *, size_t));
PIN_FUNCTION(batten_builder_null, void, (batten_builder *));
PIN_FUNCTION(batten_builder_bool, void, (batten_builder *, bool));
PIN_FUNCTION(batten_builder_int, void, (batten_builder *, int64_t));
PIN_FUNCTION(batten_builder_uint, void, (batten_builder *, uint64_t));
PIN_FUNCTION(batten_builder_float, void, (batten_builder *, double));
PIN_FUNCTION(batten_builder_scalar, void, (batten_builder *, batten_dtype, const void *));
PIN_FUNCTION(batten_builder_decimal, void, (batten_builder *, const char *, size_t));
PIN_FUNCTION(batten_builder_string, void, (batten_builder *, const char *));
PIN_FUNCTION(batten_builder_string_sized, void, (batten_builder *, const char *, size_t));
PIN_FUNCTION(batten_builder_bytes, void, (batten_builder *, const void *, size_t));
PIN_FUNCTION(batten_builder_uuid, void, (batten_builder *, const uint8_t *));
PIN_FUNCTION(batten_builder_date, void, (batten_builder *, int32_t));
PIN_FUNCTION(batten_builder_time, void, (batten_builder *, int64_t, batten_time_unit));
PIN_FUNCTION(batten_builder_timestamp, void,
             (batten_builder *, int64_t, batten_time_unit, const char *));
PIN_FUNCTION(batten_builder_duration, void, (batten_builder *, int64_t, batten_time_unit));
PIN_FUNCTION(batten_builder_tensor, void,
             (batten_builder *, batten_dtype, int32_t, const int64_t *, const void *));
PIN_FUNCTION(batten_builder_strided, void, (batten_builder *, const batten_tensor *));
PIN_FUNCTION(batten_builder_values, void,
             (batten_builder *, const batten_array *, int64_t, int64_t));
PIN_FUNCTION(batten_builder_list, void, (batten_builder *, const batten_array *));
PIN_FUNCTION(batten_builder_check, batten_status, (const batten_builder *, batten_error *));
PIN_FUNCTION(batten_builder_num_records, int64_t, (const batten_builder *));
PIN_FUNCTION(batten_builder_size, uint64_t, (const batten_builder *));
PIN_FUNCTION(batten_builder_drop_unfinished, void, (batten_builder *));
PIN_FUNCTION(batten_builder_clear, void, (batten_builder *));
PIN_FUNCTION(batten_builder_finish, batten_status,
             (batten_builder *, const batten_schema *, batten_array **, batten_error *));

/* column.h */
PIN_FUNCTION(batten_dataset_column, batten_status,
             (const batten_dataset *, const char *, batten_column **, batten_error *));
PIN_FUNCTION(batten_column_field, batten_status,
             (const batten_column *, const char *, batten_column **, batten_error *));
PIN_FUNCTION(batten_column_slice, batten_status,
             (const batten_column *, batten_index, batten_column **, batten_error *));
PIN_FUNCTION(batten_column_retain, batten_column *, (const batten_column *));
PIN_FUNCTION(batten_column_release, void, (const batten_column *));
PIN_FUNCTION(batten_column_schema, const batten_schema *, (const batten_column *));
PIN_FUNCTION(batten_column_length, int64_t, (const batten_column *));
PIN_FUNCTION(batten_column_read, batten_status,
             (const batten_column *, batten_table **, batten_error *));
PIN_FUNCTION(batten_column_scan, batten_status,
             (const batten_column *, batten_scanner **, batten_error *));
PIN_FUNCTION(batten_column_take, batten_status,
             (const batten_column *, const int64_t *, size_t, batten_table **, batten_error *));
PIN_FUNCTION(batten_column_state, batten_status,
             (const batten_column *, int64_t, batten_state **, batten_error *));
PIN_FUNCTION(batten_column_value, batten_status,
             (const batten_column *, int64_t, const batten_index *, size_t, batten_array **,
              batten_error *));

/* config.h */
PIN_VALUE(BATTEN_CONFIG_DEFAULT, -1);
PIN_VALUE(BATTEN_CONFIG_NO_CACHE, -2);
PIN_MEMBER(batten_config, 0, struct_size, size_t);
PIN_MEMBER(batten_config, 8, threads, int64_t);
PIN_MEMBER(batten_config, 16, cache_bytes, int64_t);
PIN_MEMBER(batten_config, 24, memory_limit, int64_t);
PIN_LAST(batten_config, memory_limit);
PIN_FUNCTION(batten_configure, batten_status, (const batten_config *, batten_error *));
PIN_FUNCTION(batten_threads, int, (void));
PIN_FUNCTION(batten_cache_bytes, uint64_t, (void));
PIN_FUNCTION(batten_memory_limit, uint64_t, (void));

/* dataset.h */
PIN_VALUE(BATTEN_INT96_NANOSECONDS, 0);
PIN_VALUE(BATTEN_INT96_MICROSECONDS, 1);
PIN_VALUE(BATTEN_INT96_MILLISECONDS, 2);
PIN_VALUE(BATTEN_INT96_SECONDS, 3);
PIN_MEMBER(batten_dataset_options, 0, struct_size, size_t);
PIN_MEMBER(batten_dataset_options, 8, checksums, batten_checksums);
PIN_MEMBER(batten_dataset_options, 12, threads, int);
PIN_MEMBER(batten_dataset_options, 16, int96_unit, batten_int96_unit);
PIN_MEMBER(batten_dataset_options, 24, filesystem, const batten_filesystem *);
PIN_MEMBER(batten_dataset_options, 32, max_footer_bytes, uint64_t);
PIN_MEMBER(batten_dataset_options, 40, max_decoded_bytes, uint64_t);
PIN_MEMBER(batten_dataset_options, 48, no_mmap, bool);
PIN_MEMBER(batten_dataset_options, 49, reserved[0], bool);
PIN_MEMBER(batten_dataset_options, 56, source_column, const char *);
PIN_LAST(batten_dataset_options, source_column);
PIN_MEMBER(batten_index, 0, start, int64_t);
PIN_MEMBER(batten_index, 8, stop, int64_t);
PIN_MEMBER(batten_index, 16, step, int64_t);
PIN_SIZE(batten_index, 24);
PIN_MEMBER(batten_selection, 0, struct_size, size_t);
PIN_MEMBER(batten_selection, 8, columns, const batten_field_path *);
PIN_MEMBER(batten_selection, 16, column_count, size_t);
PIN_MEMBER(batten_selection, 24, filter, const batten_filter *);
PIN_MEMBER(batten_selection, 32, rows, const batten_index *);
PIN_LAST(batten_selection, rows);
PIN_FUNCTION(batten_dataset_open, batten_status,
             (const char *, const batten_dataset_options *, batten_dataset **, batten_error *));
PIN_FUNCTION(batten_dataset_open_paths, batten_status,
             (const char *const *, size_t, const batten_dataset_options *, batten_dataset **,
              batten_error *));
PIN_FUNCTION(batten_dataset_open_bytes, batten_status,
             (batten_bytes, void (*)(void *), void *, const char *, const batten_dataset_options *,
              batten_dataset **, batten_error *));
PIN_FUNCTION(batten_dataset_from_table, batten_status,
             (const batten_table *, batten_dataset **, batten_error *));
PIN_FUNCTION(batten_dataset_retain, batten_dataset *, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_release, void, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_schema, const batten_schema *, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_num_rows, int64_t, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_num_batches, batten_status,
             (const batten_dataset *, int64_t *, batten_error *));
PIN_FUNCTION(batten_dataset_batch_rows, batten_status,
             (const batten_dataset *, int64_t, int64_t *, batten_error *));
PIN_FUNCTION(batten_dataset_path, const char *, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_format, batten_format, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_num_files, size_t, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_file, const char *, (const batten_dataset *, size_t));
PIN_FUNCTION(batten_dataset_file_size, int64_t, (const batten_dataset *, size_t));
PIN_FUNCTION(batten_dataset_open_version, batten_status,
             (const char *, int64_t, const batten_dataset_options *, batten_dataset **,
              batten_error *));
PIN_FUNCTION(batten_dataset_version, int64_t, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_is_live, bool, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_is_cut, bool, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_num_warnings, size_t, (const batten_dataset *));
PIN_FUNCTION(batten_dataset_warning, const char *, (const batten_dataset *, size_t));
PIN_FUNCTION(batten_dataset_row, batten_status,
             (const batten_dataset *, int64_t, batten_array **, batten_error *));
PIN_FUNCTION(batten_dataset_slice, batten_status,
             (const batten_dataset *, batten_index, batten_table **, batten_error *));
PIN_FUNCTION(batten_dataset_batch, batten_status,
             (const batten_dataset *, int64_t, batten_table **, batten_error *));
PIN_FUNCTION(batten_dataset_read, batten_status,
             (const batten_dataset *, const batten_selection *, batten_table **, batten_error *));
PIN_FUNCTION(batten_dataset_take, batten_status,
             (const batten_dataset *, const int64_t *, size_t, const batten_selection *,
              batten_table **, batten_error *));
PIN_FUNCTION(batten_dataset_scan, batten_status,
             (const batten_dataset *, const batten_selection *, batten_scanner **, batten_error *));
PIN_FUNCTION(batten_scanner_schema, const batten_schema *, (const batten_scanner *));
PIN_FUNCTION(batten_scanner_next, batten_status,
             (batten_scanner *, batten_table **, batten_error *));
PIN_FUNCTION(batten_scanner_export, batten_status,
             (batten_scanner *, struct ArrowArrayStream *, batten_error *));
PIN_FUNCTION(batten_scanner_close, void, (batten_scanner *));
PIN_FUNCTION(batten_dataset_layout, batten_status,
             (const batten_dataset *, const batten_index *, bool, batten_table **, batten_error *));
PIN_FUNCTION(batten_dataset_refresh, batten_status,
             (const batten_dataset *, batten_dataset **, batten_error *));
PIN_FUNCTION(batten_dataset_follow, batten_status,
             (const batten_dataset *, int64_t, batten_follower **, batten_error *));
PIN_FUNCTION(batten_follower_open, batten_status,
             (const char *, const batten_dataset_options *, int64_t, batten_follower **,
              batten_error *));
PIN_FUNCTION(batten_follower_next, batten_status,
             (batten_follower *, const batten_selection *, double, int64_t *, batten_array **,
              batten_error *));
PIN_FUNCTION(batten_follower_close, void, (batten_follower *));

/* filesystem.h */
PIN_VALUE(BATTEN_OPEN_READ, 0);
PIN_VALUE(BATTEN_OPEN_UPDATE, 1);
PIN_VALUE(BATTEN_OPEN_CREATE, 2);
PIN_VALUE(BATTEN_STORAGE_STATED, 1);
PIN_VALUE(BATTEN_STORAGE_OBJECTS, 2);
PIN_VALUE(BATTEN_STORAGE_IMMUTABLE, 4);
PIN_VALUE(BATTEN_STORAGE_HIGH_LATENCY, 8);
PIN_TYPE(batten_list_visitor, int (*)(void *, const char *, bool));
PIN_TYPE(batten_object_receiver, int (*)(void *, batten_bytes));
PIN_MEMBER(batten_file_info, 0, size, uint64_t);
PIN_MEMBER(batten_file_info, 8, modified_ns, int64_t);
PIN_MEMBER(batten_file_info, 16, device, uint64_t);
PIN_MEMBER(batten_file_info, 24, inode, uint64_t);
PIN_MEMBER(batten_file_info, 32, is_folder, bool);
PIN_SIZE(batten_file_info, 40);
PIN_MEMBER(batten_read_request, 0, offset, uint64_t);
PIN_MEMBER(batten_read_request, 8, size, size_t);
PIN_MEMBER(batten_read_request, 16, into, void *);
PIN_SIZE(batten_read_request, 24);
PIN_MEMBER(batten_filesystem, 0, struct_size, size_t);
PIN_MEMBER(batten_filesystem, 8, context, void *);
PIN_MEMBER(batten_filesystem, 16, retain, void (*)(void *));
PIN_MEMBER(batten_filesystem, 24, release, void (*)(void *));
PIN_MEMBER(batten_filesystem, 32, last_message, const char *(*)(void *));
PIN_MEMBER(batten_filesystem, 40, open, int (*)(void *, const char *, batten_open_mode, void **));
PIN_MEMBER(batten_filesystem, 48, close, int (*)(void *, void *));
PIN_MEMBER(batten_filesystem, 56, file_info, int (*)(void *, void *, batten_file_info *));
PIN_MEMBER(batten_filesystem, 64, read,
           int (*)(void *, void *, uint64_t, void *, size_t, size_t *));
PIN_MEMBER(batten_filesystem, 72, read_many,
           int (*)(void *, void *, const batten_read_request *, size_t));
PIN_MEMBER(batten_filesystem, 80, map, int (*)(void *, void *, size_t, const void **));
PIN_MEMBER(batten_filesystem, 88, unmap, void (*)(void *, const void *, size_t));
PIN_MEMBER(batten_filesystem, 96, write,
           int (*)(void *, void *, uint64_t, const batten_bytes *, size_t, size_t *));
PIN_MEMBER(batten_filesystem, 104, write_block, int (*)(void *, void *, uint64_t, const void *));
PIN_MEMBER(batten_filesystem, 112, start_sync, void (*)(void *, void *, uint64_t, uint64_t));
PIN_MEMBER(batten_filesystem, 120, sync, int (*)(void *, void *));
PIN_MEMBER(batten_filesystem, 128, truncate, int (*)(void *, void *, uint64_t));
PIN_MEMBER(batten_filesystem, 136, allocate, int (*)(void *, void *, uint64_t, uint64_t));
PIN_MEMBER(batten_filesystem, 144, lock, int (*)(void *, void *));
PIN_MEMBER(batten_filesystem, 152, copy_permissions, int (*)(void *, void *, void *));
PIN_MEMBER(batten_filesystem, 160, path_info, int (*)(void *, const char *, batten_file_info *));
PIN_MEMBER(batten_filesystem, 168, resolve, int (*)(void *, const char *, char *, size_t));
PIN_MEMBER(batten_filesystem, 176, list,
           int (*)(void *, const char *, batten_list_visitor, void *));
PIN_MEMBER(batten_filesystem, 184, rename, int (*)(void *, const char *, const char *, bool));
PIN_MEMBER(batten_filesystem, 192, remove, int (*)(void *, const char *));
PIN_MEMBER(batten_filesystem, 200, make_folder, int (*)(void *, const char *));
PIN_MEMBER(batten_filesystem, 208, sync_folder, int (*)(void *, const char *));
PIN_MEMBER(batten_filesystem, 216, capabilities, uint64_t);
PIN_MEMBER(batten_filesystem, 224, create_object, int (*)(void *, const char *, batten_bytes));
PIN_MEMBER(batten_filesystem, 232, get_object,
           int (*)(void *, const char *, batten_object_receiver, void *));
PIN_MEMBER(batten_filesystem, 240, list_first,
           int (*)(void *, const char *, size_t, batten_list_visitor, void *));
PIN_LAST(batten_filesystem, list_first);
PIN_FUNCTION(batten_local_filesystem, const batten_filesystem *, (void));

/* filter.h */
PIN_VALUE(BATTEN_EQUAL, 0);
PIN_VALUE(BATTEN_NOT_EQUAL, 1);
PIN_VALUE(BATTEN_LESS, 2);
PIN_VALUE(BATTEN_LESS_EQUAL, 3);
PIN_VALUE(BATTEN_GREATER, 4);
PIN_VALUE(BATTEN_GREATER_EQUAL, 5);
PIN_VALUE(BATTEN_IN, 6);
PIN_VALUE(BATTEN_NOT_IN, 7);
PIN_MEMBER(batten_field_path, 0, names, const char *const *);
PIN_MEMBER(batten_field_path, 8, depth, size_t);
PIN_SIZE(batten_field_path, 16);
PIN_FUNCTION(batten_filter_new, batten_status, (batten_filter **, batten_error *));
PIN_FUNCTION(batten_filter_free, void, (batten_filter *));
PIN_FUNCTION(batten_filter_add, batten_status,
             (batten_filter *, batten_field_path, batten_comparison, batten_array *const *, size_t,
              batten_error *));
PIN_FUNCTION(batten_filter_add_text, batten_status,
             (batten_filter *, batten_field_path, batten_comparison, const char *const *, size_t,
              batten_error *));
PIN_FUNCTION(batten_filter_or, void, (batten_filter *));

/* json.h */
PIN_VALUE(BATTEN_JSON_MAX_RECORD_BYTES, 1 << 30);
PIN_TYPE(batten_json_output, int (*)(void *, const void *, size_t));
PIN_MEMBER(batten_json_options, 0, struct_size, size_t);
PIN_MEMBER(batten_json_options, 8, exact_schema, bool);
PIN_MEMBER(batten_json_options, 16, name, const char *);
PIN_LAST(batten_json_options, name);
PIN_FUNCTION(batten_json_write_rows, batten_status,
             (const batten_array *, batten_json_output, void *, batten_error *));
PIN_FUNCTION(batten_json_value_text, batten_status, (batten_value, char **, batten_error *));
PIN_FUNCTION(batten_json_reader_new, batten_status,
             (const batten_json_options *, batten_json_reader **, batten_error *));
PIN_FUNCTION(batten_json_reader_free, void, (batten_json_reader *));
PIN_FUNCTION(batten_json_reader_feed, batten_status,
             (batten_json_reader *, const void *, size_t, batten_error *));
PIN_FUNCTION(batten_json_reader_end_input, void, (batten_json_reader *));
PIN_FUNCTION(batten_json_reader_next, batten_status,
             (batten_json_reader *, const batten_schema *, batten_array **, batten_error *));
PIN_FUNCTION(batten_json_reader_line, int64_t, (const batten_json_reader *));

/* loader.h */
PIN_VALUE(BATTEN_SHUFFLE_NONE, 0);
PIN_VALUE(BATTEN_SHUFFLE_UNIFORM, 1);
PIN_VALUE(BATTEN_SHUFFLE_BLOCKS, 2);
PIN_VALUE(BATTEN_FORM_VALUES, 0);
PIN_VALUE(BATTEN_FORM_STACKED, 1);
PIN_VALUE(BATTEN_FORM_MASKED, 2);
PIN_VALUE(BATTEN_FORM_RAGGED, 3);
PIN_VALUE(BATTEN_FORM_PADDED, 4);
PIN_VALUE(BATTEN_FORM_PADDED_MASKED, 5);
PIN_MEMBER(batten_loader_options, 0, struct_size, size_t);
PIN_MEMBER(batten_loader_options, 8, batch_size, int64_t);
PIN_MEMBER(batten_loader_options, 16, rank, int64_t);
PIN_MEMBER(batten_loader_options, 24, world_size, int64_t);
PIN_MEMBER(batten_loader_options, 32, seed, uint64_t);
PIN_MEMBER(batten_loader_options, 40, pad, const batten_array *);
PIN_MEMBER(batten_loader_options, 48, shuffle, batten_shuffle);
PIN_MEMBER(batten_loader_options, 52, drop_last, bool);
PIN_MEMBER(batten_loader_options, 53, reserved, bool[3]);
PIN_LAST(batten_loader_options, reserved);
PIN_MEMBER(batten_loader_column, 0, path, batten_field_path);
PIN_MEMBER(batten_loader_column, 16, schema, const batten_schema *);
PIN_MEMBER(batten_loader_column, 24, form, batten_form);
PIN_MEMBER(batten_loader_state, 0, seed, uint64_t);
PIN_MEMBER(batten_loader_state, 8, epoch, uint64_t);
PIN_MEMBER(batten_loader_state, 16, position, int64_t);
PIN_MEMBER(batten_loader_state, 24, rows, int64_t);
PIN_MEMBER(batten_loader_state, 32, shuffle, int64_t);
PIN_MEMBER(batten_loader_state, 40, block_rows, int64_t);
PIN_MEMBER(batten_loader_state, 48, passing, uint64_t);
PIN_MEMBER(batten_loader_state, 56, terms, uint64_t);
PIN_MEMBER(batten_loader_state, 64, digest, uint64_t);
PIN_SIZE(batten_loader_state, 72);
PIN_MEMBER(batten_minibatch_column, 0, tensor, batten_tensor);
PIN_MEMBER(batten_minibatch_column, 552, lengths, batten_tensor);
PIN_MEMBER(batten_minibatch_column, 1104, array, batten_array *);
PIN_SIZE(batten_minibatch_column, 1112);
PIN_FUNCTION(batten_loader_new, batten_status,
             (const batten_dataset *, const batten_selection *, const batten_loader_options *,
              batten_loader **, batten_error *));
PIN_FUNCTION(batten_loader_release, void, (const batten_loader *));
PIN_FUNCTION(batten_loader_num_batches, int64_t, (const batten_loader *));
PIN_FUNCTION(batten_loader_num_columns, size_t, (const batten_loader *));
PIN_FUNCTION(batten_loader_column_at, const batten_loader_column *,
             (const batten_loader *, size_t));
PIN_FUNCTION(batten_loader_first_state, batten_loader_state, (const batten_loader *));
PIN_FUNCTION(batten_loader_check_state, batten_status,
             (const batten_loader *, const batten_loader_state *, batten_error *));
PIN_FUNCTION(batten_loader_advance, batten_status,
             (const batten_loader *, batten_loader_state *, int64_t, batten_error *));
PIN_FUNCTION(batten_loader_start, batten_status,
             (const batten_loader *, const batten_loader_state *, int64_t, int64_t, batten_pass **,
              batten_error *));
PIN_FUNCTION(batten_pass_next, batten_status,
             (batten_pass *, batten_minibatch_column *, int64_t *, batten_error *));
PIN_FUNCTION(batten_minibatch_columns_release, void, (batten_minibatch_column *, size_t));
PIN_FUNCTION(batten_pass_close, void, (batten_pass *));

/* maintain.h */
PIN_VALUE(BATTEN_FINDING_DAMAGE, 0);
PIN_VALUE(BATTEN_FINDING_UNCOMMITTED, 1);
PIN_VALUE(BATTEN_FINDING_NOTE, 2);
PIN_MEMBER(batten_finding, 0, kind, batten_finding_kind);
PIN_MEMBER(batten_finding, 8, path, const char *);
PIN_MEMBER(batten_finding, 16, batch, int64_t);
PIN_MEMBER(batten_finding, 24, first_row, int64_t);
PIN_MEMBER(batten_finding, 32, rows, int64_t);
PIN_MEMBER(batten_finding, 40, offset, int64_t);
PIN_MEMBER(batten_finding, 48, size, int64_t);
PIN_MEMBER(batten_finding, 56, message, const char *);
PIN_MEMBER(batten_report, 0, files, int64_t);
PIN_MEMBER(batten_report, 8, batches, int64_t);
PIN_MEMBER(batten_report, 16, rows, int64_t);
PIN_MEMBER(batten_report, 24, source_files, int64_t);
PIN_MEMBER(batten_report, 32, source_batches, int64_t);
PIN_MEMBER(batten_report, 40, source_rows, int64_t);
PIN_MEMBER(batten_report, 48, unchecksummed_batches, int64_t);
PIN_MEMBER(batten_report, 56, damage_count, int64_t);
PIN_MEMBER(batten_report, 64, finding_count, size_t);
PIN_MEMBER(batten_maintain_options, 0, struct_size, size_t);
PIN_MEMBER(batten_maintain_options, 8, threads, int);
PIN_MEMBER(batten_maintain_options, 16, filesystem, const batten_filesystem *);
PIN_MEMBER(batten_maintain_options, 24, progress, void (*)(void *, uint64_t, uint64_t));
PIN_MEMBER(batten_maintain_options, 32, progress_context, void *);
PIN_MEMBER(batten_maintain_options, 40, compression, batten_compression);
PIN_MEMBER(batten_maintain_options, 48, batch_rows, int64_t);
PIN_MEMBER(batten_maintain_options, 56, no_sync, bool);
PIN_MEMBER(batten_maintain_options, 60, format, batten_format);
PIN_MEMBER(batten_maintain_options, 64, overwrite, bool);
PIN_MEMBER(batten_maintain_options, 72, target_filesystem, const batten_filesystem *);
PIN_MEMBER(batten_maintain_options, 80, schema, const batten_schema *);
PIN_MEMBER(batten_maintain_options, 88, sibling, const char *);
PIN_MEMBER(batten_maintain_options, 96, part_bytes, int64_t);
PIN_MEMBER(batten_maintain_options, 104, optimize_for, batten_access);
PIN_MEMBER(batten_maintain_options, 112, column_options, const batten_column_options *);
PIN_MEMBER(batten_maintain_options, 120, column_option_count, size_t);
PIN_LAST(batten_maintain_options, column_option_count);
PIN_FUNCTION(batten_report_finding, const batten_finding *, (const batten_report *, size_t));
PIN_FUNCTION(batten_report_release, void, (const batten_report *));
PIN_FUNCTION(batten_verify, batten_status,
             (const char *, const batten_maintain_options *, batten_report **, batten_error *));
PIN_FUNCTION(batten_recover, batten_status,
             (const char *, const char *, const batten_maintain_options *, batten_report **,
              batten_error *));
PIN_FUNCTION(batten_history, batten_status,
             (const char *, const batten_maintain_options *, batten_table **, batten_error *));
PIN_FUNCTION(batten_compact, batten_status,
             (const char *, const batten_maintain_options *, batten_report **, batten_error *));
PIN_FUNCTION(batten_convert, batten_status,
             (const char *, const char *, const batten_maintain_options *, batten_report **,
              batten_error *));

/* npy.h */
PIN_MEMBER(batten_npy_options, 0, struct_size, size_t);
PIN_MEMBER(batten_npy_options, 8, filesystem, const batten_filesystem *);
PIN_MEMBER(batten_npy_options, 16, progress, void (*)(void *, uint64_t, uint64_t));
PIN_MEMBER(batten_npy_options, 24, progress_context, void *);
PIN_MEMBER(batten_npy_options, 32, as_archive, bool);
PIN_MEMBER(batten_npy_options, 33, deflate, bool);
PIN_MEMBER(batten_npy_options, 34, no_sync, bool);
PIN_MEMBER(batten_npy_options, 35, no_overwrite, bool);
PIN_MEMBER(batten_npy_options, 40, column_name, const char *);
PIN_LAST(batten_npy_options, column_name);
PIN_FUNCTION(batten_npy_read, batten_status,
             (const char *, const batten_npy_options *, struct ArrowArrayStream *, batten_error *));
PIN_FUNCTION(batten_npy_write, batten_status,
             (const char *, const batten_dataset *, const batten_selection *,
              const batten_npy_options *, batten_error *));

/* piece.h */
PIN_FUNCTION(batten_dataset_pieces, batten_status,
             (const batten_dataset *, const batten_selection *, uint64_t, batten_piece ***,
              size_t *, batten_error *));
PIN_FUNCTION(batten_piece_retain, batten_piece *, (const batten_piece *));
PIN_FUNCTION(batten_piece_release, void, (const batten_piece *));
PIN_FUNCTION(batten_piece_path, const char *, (const batten_piece *));
PIN_FUNCTION(batten_piece_first_row, int64_t, (const batten_piece *));
PIN_FUNCTION(batten_piece_num_rows, int64_t, (const batten_piece *));
PIN_FUNCTION(batten_piece_read, batten_status,
             (const batten_piece *, const batten_selection *, batten_table **, batten_error *));
PIN_FUNCTION(batten_clear_file_cache, void, (void));
PIN_FUNCTION(batten_piece_serialize, batten_status,
             (const batten_piece *, uint8_t **, size_t *, batten_error *));
PIN_FUNCTION(batten_piece_deserialize, batten_status,
             (batten_bytes, const batten_filesystem *, batten_piece **, batten_error *));
PIN_FUNCTION(batten_dataset_serialize, batten_status,
             (const batten_dataset *, uint8_t **, size_t *, batten_error *));
PIN_FUNCTION(batten_dataset_deserialize, batten_status,
             (batten_bytes, const batten_filesystem *, batten_dataset **, batten_error *));
PIN_FUNCTION(batten_column_serialize, batten_status,
             (const batten_column *, uint8_t **, size_t *, batten_error *));
PIN_FUNCTION(batten_column_deserialize, batten_status,
             (batten_bytes, const batten_filesystem *, batten_column **, batten_error *));
PIN_FUNCTION(batten_schema_serialize, batten_status,
             (const batten_schema *, uint8_t **, size_t *, batten_error *));
PIN_FUNCTION(batten_schema_deserialize, batten_status,
             (batten_bytes, batten_schema **, batten_error *));
PIN_FUNCTION(batten_table_serialize, batten_status,
             (const batten_table *, uint8_t **, size_t *, batten_error *));
PIN_FUNCTION(batten_table_deserialize, batten_status,
             (batten_bytes, void (*)(void *), void *, batten_table **, batten_error *));

/* ragged.h */
PIN_FUNCTION(batten_ragged_from_tensors, batten_status,
             (const batten_tensor *, size_t, batten_array **, batten_error *));
PIN_FUNCTION(batten_ragged_from_offsets, batten_status,
             (const batten_array *, const batten_array *, batten_array **, batten_error *));
PIN_FUNCTION(batten_ragged_from_counts, batten_status,
             (const batten_array *, const batten_array *, batten_array **, batten_error *));
PIN_FUNCTION(batten_ragged_from_column, batten_status,
             (const batten_table *, batten_array **, batten_error *));
PIN_FUNCTION(batten_ragged_depth, int32_t, (const batten_array *));
PIN_FUNCTION(batten_ragged_offsets, batten_status,
             (const batten_array *, batten_tensor *, batten_error *));
PIN_FUNCTION(batten_ragged_counts, batten_status,
             (const batten_array *, batten_tensor *, batten_error *));
PIN_FUNCTION(batten_ragged_content, batten_status,
             (const batten_array *, batten_array **, batten_error *));
PIN_FUNCTION(batten_ragged_take, batten_status,
             (const batten_array *, const int64_t *, size_t, batten_array **, batten_error *));
PIN_FUNCTION(batten_ragged_concatenate, batten_status,
             (batten_array *const *, size_t, batten_array **, batten_error *));
PIN_FUNCTION(batten_ragged_padded, batten_status,
             (const batten_array *, const void *, batten_tensor *, batten_tensor *,
              batten_error *));

/* schema.h */
PIN_VALUE(BATTEN_MAX_DEPTH, 128);
PIN_VALUE(BATTEN_TYPE_NULL, 0);
PIN_VALUE(BATTEN_TYPE_BOOL, 1);
PIN_VALUE(BATTEN_TYPE_INT8, 2);
PIN_VALUE(BATTEN_TYPE_INT16, 3);
PIN_VALUE(BATTEN_TYPE_INT32, 4);
PIN_VALUE(BATTEN_TYPE_INT64, 5);
PIN_VALUE(BATTEN_TYPE_UINT8, 6);
PIN_VALUE(BATTEN_TYPE_UINT16, 7);
PIN_VALUE(BATTEN_TYPE_UINT32, 8);
PIN_VALUE(BATTEN_TYPE_UINT64, 9);
PIN_VALUE(BATTEN_TYPE_FLOAT16, 10);
PIN_VALUE(BATTEN_TYPE_FLOAT32, 11);
PIN_VALUE(BATTEN_TYPE_FLOAT64, 12);
PIN_VALUE(BATTEN_TYPE_DECIMAL32, 13);
PIN_VALUE(BATTEN_TYPE_DECIMAL64, 14);
PIN_VALUE(BATTEN_TYPE_DECIMAL128, 15);
PIN_VALUE(BATTEN_TYPE_DECIMAL256, 16);
PIN_VALUE(BATTEN_TYPE_DATE32, 17);
PIN_VALUE(BATTEN_TYPE_DATE64, 18);
PIN_VALUE(BATTEN_TYPE_TIME32, 19);
PIN_VALUE(BATTEN_TYPE_TIME64, 20);
PIN_VALUE(BATTEN_TYPE_TIMESTAMP, 21);
PIN_VALUE(BATTEN_TYPE_DURATION, 22);
PIN_VALUE(BATTEN_TYPE_INTERVAL_MONTHS, 23);
PIN_VALUE(BATTEN_TYPE_INTERVAL_DAY_TIME, 24);
PIN_VALUE(BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO, 25);
PIN_VALUE(BATTEN_TYPE_FIXED_BINARY, 26);
PIN_VALUE(BATTEN_TYPE_BINARY, 27);
PIN_VALUE(BATTEN_TYPE_LARGE_BINARY, 28);
PIN_VALUE(BATTEN_TYPE_BINARY_VIEW, 29);
PIN_VALUE(BATTEN_TYPE_STRING, 30);
PIN_VALUE(BATTEN_TYPE_LARGE_STRING, 31);
PIN_VALUE(BATTEN_TYPE_STRING_VIEW, 32);
PIN_VALUE(BATTEN_TYPE_LIST, 33);
PIN_VALUE(BATTEN_TYPE_LARGE_LIST, 34);
PIN_VALUE(BATTEN_TYPE_LIST_VIEW, 35);
PIN_VALUE(BATTEN_TYPE_LARGE_LIST_VIEW, 36);
PIN_VALUE(BATTEN_TYPE_FIXED_LIST, 37);
PIN_VALUE(BATTEN_TYPE_MAP, 38);
PIN_VALUE(BATTEN_TYPE_STRUCT, 39);
PIN_VALUE(BATTEN_TYPE_SPARSE_UNION, 40);
PIN_VALUE(BATTEN_TYPE_DENSE_UNION, 41);
PIN_VALUE(BATTEN_TYPE_RUN_END, 42);
PIN_VALUE(BATTEN_TYPE_DICTIONARY, 43);
PIN_VALUE(BATTEN_SECONDS, 0);
PIN_VALUE(BATTEN_MILLISECONDS, 1);
PIN_VALUE(BATTEN_MICROSECONDS, 2);
PIN_VALUE(BATTEN_NANOSECONDS, 3);
PIN_FUNCTION(batten_schema_import, batten_status,
             (const struct ArrowSchema *, batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_export, batten_status,
             (const batten_schema *, struct ArrowSchema *, batten_error *));
PIN_FUNCTION(batten_schema_retain, batten_schema *, (const batten_schema *));
PIN_FUNCTION(batten_schema_release, void, (const batten_schema *));
PIN_FUNCTION(batten_schema_name, const char *, (const batten_schema *));
PIN_FUNCTION(batten_schema_type, batten_type, (const batten_schema *));
PIN_FUNCTION(batten_schema_is_nullable, bool, (const batten_schema *));
PIN_FUNCTION(batten_schema_time_unit, batten_time_unit, (const batten_schema *));
PIN_FUNCTION(batten_schema_time_zone, const char *, (const batten_schema *));
PIN_FUNCTION(batten_schema_precision, int32_t, (const batten_schema *));
PIN_FUNCTION(batten_schema_scale, int32_t, (const batten_schema *));
PIN_FUNCTION(batten_schema_fixed_size, int32_t, (const batten_schema *));
PIN_FUNCTION(batten_schema_num_children, size_t, (const batten_schema *));
PIN_FUNCTION(batten_schema_child, const batten_schema *, (const batten_schema *, size_t));
PIN_FUNCTION(batten_schema_find, batten_status,
             (const batten_schema *, const char *, size_t *, batten_error *));
PIN_FUNCTION(batten_schema_metadata, const batten_key_value *, (const batten_schema *, size_t *));
PIN_FUNCTION(batten_schema_equals, bool, (const batten_schema *, const batten_schema *));
PIN_FUNCTION(batten_schema_type_text, batten_status,
             (const batten_schema *, char **, batten_error *));

/* state.h */
PIN_VALUE(BATTEN_STATE_NONE, 0);
PIN_VALUE(BATTEN_STATE_BOOL, 1);
PIN_VALUE(BATTEN_STATE_INT, 2);
PIN_VALUE(BATTEN_STATE_BIG_INT, 3);
PIN_VALUE(BATTEN_STATE_FLOAT, 4);
PIN_VALUE(BATTEN_STATE_COMPLEX, 5);
PIN_VALUE(BATTEN_STATE_STRING, 6);
PIN_VALUE(BATTEN_STATE_BYTES, 7);
PIN_VALUE(BATTEN_STATE_TENSOR, 8);
PIN_VALUE(BATTEN_STATE_LIST, 9);
PIN_VALUE(BATTEN_STATE_TUPLE, 10);
PIN_VALUE(BATTEN_STATE_DICT, 11);
PIN_MEMBER(batten_state, 0, kind, batten_state_kind);
PIN_MEMBER(batten_state, 8, label, const char *);
PIN_MEMBER(batten_state, 24, integer, int64_t);
PIN_MEMBER(batten_state, 24, parts, double[2]);
PIN_MEMBER(batten_state, 24, bytes, batten_bytes);
PIN_MEMBER(batten_state, 24, tensor, const batten_tensor *);
PIN_MEMBER(batten_state, 24, items, const batten_state *);
PIN_MEMBER(batten_state, 16, count, size_t);
PIN_SIZE(batten_state, 40);
PIN_FUNCTION(batten_builder_state, void, (batten_builder *, const batten_state *, size_t));
PIN_FUNCTION(batten_value_is_state, bool, (batten_value));
PIN_FUNCTION(batten_value_state, batten_status, (batten_value, batten_state **, batten_error *));
PIN_FUNCTION(batten_state_free, void, (batten_state *));

/* stream.h */
PIN_TYPE(batten_stream_input, int (*)(void *, void *, size_t, size_t *));
PIN_FUNCTION(batten_stream_open, batten_status,
             (batten_stream_input, void *, struct ArrowArrayStream *, batten_error *));

/* table.h */
PIN_FUNCTION(batten_table_new, batten_status,
             (const batten_schema *, batten_array *const *, size_t, batten_table **,
              batten_error *));
PIN_FUNCTION(batten_table_import, batten_status,
             (struct ArrowArrayStream *, batten_table **, batten_error *));
PIN_FUNCTION(batten_table_export, batten_status,
             (const batten_table *, struct ArrowArrayStream *, batten_error *));
PIN_FUNCTION(batten_table_retain, batten_table *, (const batten_table *));
PIN_FUNCTION(batten_table_release, void, (const batten_table *));
PIN_FUNCTION(batten_table_schema, const batten_schema *, (const batten_table *));
PIN_FUNCTION(batten_table_num_rows, int64_t, (const batten_table *));
PIN_FUNCTION(batten_table_size, uint64_t, (const batten_table *));
PIN_FUNCTION(batten_table_num_chunks, size_t, (const batten_table *));
PIN_FUNCTION(batten_table_chunk, const batten_array *, (const batten_table *, size_t));
PIN_FUNCTION(batten_table_locate, const batten_array *, (const batten_table *, int64_t, int64_t *));
PIN_FUNCTION(batten_table_detach, batten_status,
             (const batten_table *, uint64_t, batten_table **, batten_error *));
PIN_FUNCTION(batten_table_repair_metadata, batten_status,
             (const batten_table *, batten_table **, char **, batten_error *));
PIN_FUNCTION(batten_table_combine, batten_status,
             (const batten_table *, batten_array **, batten_error *));

/* tensor.h */
PIN_VALUE(BATTEN_MAX_RANK, 32);
PIN_VALUE(BATTEN_DTYPE_NONE, 0);
PIN_VALUE(BATTEN_DTYPE_BOOL, 1);
PIN_VALUE(BATTEN_DTYPE_INT8, 2);
PIN_VALUE(BATTEN_DTYPE_INT16, 3);
PIN_VALUE(BATTEN_DTYPE_INT32, 4);
PIN_VALUE(BATTEN_DTYPE_INT64, 5);
PIN_VALUE(BATTEN_DTYPE_UINT8, 6);
PIN_VALUE(BATTEN_DTYPE_UINT16, 7);
PIN_VALUE(BATTEN_DTYPE_UINT32, 8);
PIN_VALUE(BATTEN_DTYPE_UINT64, 9);
PIN_VALUE(BATTEN_DTYPE_FLOAT16, 10);
PIN_VALUE(BATTEN_DTYPE_FLOAT32, 11);
PIN_VALUE(BATTEN_DTYPE_FLOAT64, 12);
PIN_VALUE(BATTEN_DTYPE_BFLOAT16, 13);
PIN_VALUE(BATTEN_DTYPE_COMPLEX64, 14);
PIN_VALUE(BATTEN_DTYPE_COMPLEX128, 15);
PIN_VALUE(BATTEN_DTYPE_DATETIME_DAYS, 16);
PIN_VALUE(BATTEN_DTYPE_DATETIME_S, 17);
PIN_VALUE(BATTEN_DTYPE_DATETIME_MS, 18);
PIN_VALUE(BATTEN_DTYPE_DATETIME_US, 19);
PIN_VALUE(BATTEN_DTYPE_DATETIME_NS, 20);
PIN_VALUE(BATTEN_DTYPE_TIMEDELTA_S, 21);
PIN_VALUE(BATTEN_DTYPE_TIMEDELTA_MS, 22);
PIN_VALUE(BATTEN_DTYPE_TIMEDELTA_US, 23);
PIN_VALUE(BATTEN_DTYPE_TIMEDELTA_NS, 24);
PIN_VALUE(BATTEN_DTYPE_FLOAT8_E4M3FN, 25);
PIN_VALUE(BATTEN_DTYPE_FLOAT8_E4M3FNUZ, 26);
PIN_VALUE(BATTEN_DTYPE_FLOAT8_E5M2, 27);
PIN_VALUE(BATTEN_DTYPE_FLOAT8_E5M2FNUZ, 28);
PIN_VALUE(BATTEN_DTYPE_FLOAT8_E8M0FNU, 29);
PIN_FUNCTION(batten_owner_retain, batten_owner *, (batten_owner *));
PIN_MEMBER(batten_tensor, 0, dtype, batten_dtype);
PIN_MEMBER(batten_tensor, 4, rank, int32_t);
PIN_MEMBER(batten_tensor, 8, byte_swapped, bool);
PIN_MEMBER(batten_tensor, 16, data, const void *);
PIN_MEMBER(batten_tensor, 24, mask, const uint8_t *);
PIN_MEMBER(batten_tensor, 32, owner, batten_owner *);
PIN_MEMBER(batten_tensor, 40, shape, int64_t[32]);
PIN_MEMBER(batten_tensor, 296, strides, int64_t[32]);
PIN_SIZE(batten_tensor, 552);
PIN_FUNCTION(batten_dtype_size, size_t, (batten_dtype));
PIN_FUNCTION(batten_dtype_name, const char *, (batten_dtype));
PIN_FUNCTION(batten_owner_release, void, (batten_owner *));
PIN_FUNCTION(batten_table_to_tensor, batten_status,
             (const batten_table *, const void *, batten_tensor *, batten_error *));
PIN_FUNCTION(batten_array_to_tensor, batten_status,
             (const batten_array *, const void *, batten_tensor *, batten_error *));
PIN_FUNCTION(batten_check_view, batten_status, (const void *, batten_error *));
PIN_FUNCTION(batten_array_from_tensor, batten_status,
             (const batten_tensor *, void (*)(void *), void *, batten_array **, batten_error *));

/* types.h */
PIN_VALUE(BATTEN_KIND_NULL, 0);
PIN_VALUE(BATTEN_KIND_SCALAR, 1);
PIN_VALUE(BATTEN_KIND_BFLOAT16, 2);
PIN_VALUE(BATTEN_KIND_COMPLEX, 3);
PIN_VALUE(BATTEN_KIND_VECTOR, 4);
PIN_VALUE(BATTEN_KIND_TENSOR, 5);
PIN_VALUE(BATTEN_KIND_RAGGED, 6);
PIN_VALUE(BATTEN_KIND_LIST, 7);
PIN_VALUE(BATTEN_KIND_MAP, 8);
PIN_VALUE(BATTEN_KIND_RECORD, 9);
PIN_VALUE(BATTEN_KIND_UNION, 10);
PIN_VALUE(BATTEN_KIND_UUID, 11);
PIN_VALUE(BATTEN_KIND_FLOAT8, 12);
PIN_FUNCTION(batten_schema_is_dict, bool, (const batten_schema *));
PIN_FUNCTION(batten_schema_kind, batten_kind, (const batten_schema *));
PIN_FUNCTION(batten_schema_dtype, batten_dtype, (const batten_schema *));
PIN_FUNCTION(batten_schema_value_text, batten_status,
             (const batten_schema *, char **, batten_error *));
PIN_FUNCTION(batten_schema_text, batten_status, (const batten_schema *, char **, batten_error *));
PIN_FUNCTION(batten_schema_of_type, batten_status, (batten_type, batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_of_dtype, batten_status,
             (batten_dtype, batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_of_time, batten_status,
             (batten_type, batten_time_unit, const char *, batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_of_decimal, batten_status,
             (int32_t, int32_t, batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_of_uuid, batten_status, (batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_of_list, batten_status,
             (const batten_schema *, bool, batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_of_tensor, batten_status,
             (batten_dtype, batten_schema **, batten_error *));
PIN_FUNCTION(batten_schema_of_record, batten_status,
             (const char *const *, batten_schema *const *, size_t, batten_schema **,
              batten_error *));

/* value.h */
PIN_VALUE(BATTEN_DECIMAL_TEXT_SIZE, 96);
PIN_MEMBER(batten_value, 0, array, const batten_array *);
PIN_MEMBER(batten_value, 8, index, int64_t);
PIN_SIZE(batten_value, 16);
PIN_MEMBER(batten_interval, 0, months, int32_t);
PIN_MEMBER(batten_interval, 4, days, int32_t);
PIN_MEMBER(batten_interval, 8, nanoseconds, int64_t);
PIN_SIZE(batten_interval, 16);
PIN_FUNCTION(batten_array_at, batten_value, (const batten_array *, int64_t));
PIN_FUNCTION(batten_value_is_null, bool, (batten_value));
PIN_FUNCTION(batten_value_kind, batten_kind, (batten_value));
PIN_FUNCTION(batten_value_bool, bool, (batten_value));
PIN_FUNCTION(batten_value_int, int64_t, (batten_value));
PIN_FUNCTION(batten_value_uint, uint64_t, (batten_value));
PIN_FUNCTION(batten_value_float, double, (batten_value));
PIN_FUNCTION(batten_value_complex, batten_status, (batten_value, double *, batten_error *));
PIN_FUNCTION(batten_value_bytes, batten_bytes, (batten_value));
PIN_FUNCTION(batten_value_decimal, size_t, (batten_value, char *));
PIN_FUNCTION(batten_value_interval, batten_interval, (batten_value));
PIN_FUNCTION(batten_value_field, batten_value, (batten_value, const char *));
PIN_FUNCTION(batten_value_field_at, batten_value, (batten_value, size_t));
PIN_FUNCTION(batten_value_length, int64_t, (batten_value));
PIN_FUNCTION(batten_value_item, batten_value, (batten_value, int64_t));
PIN_FUNCTION(batten_value_items, batten_status, (batten_value, batten_array **, batten_error *));
PIN_FUNCTION(batten_value_tensor, batten_status, (batten_value, batten_tensor *, batten_error *));

/* writer.h */
PIN_VALUE(BATTEN_ENCODING_DELTA, 1);
PIN_VALUE(BATTEN_ENCODING_BYTE_STREAM_SPLIT, 2);
PIN_MEMBER(batten_writer_options, 0, struct_size, size_t);
PIN_MEMBER(batten_writer_options, 8, schema, const batten_schema *);
PIN_MEMBER(batten_writer_options, 16, metadata, const batten_key_value *);
PIN_MEMBER(batten_writer_options, 24, metadata_count, size_t);
PIN_MEMBER(batten_writer_options, 32, format, batten_format);
PIN_MEMBER(batten_writer_options, 36, compression, batten_compression);
PIN_MEMBER(batten_writer_options, 40, encodings, uint32_t);
PIN_MEMBER(batten_writer_options, 44, threads, int);
PIN_MEMBER(batten_writer_options, 48, batch_rows, int64_t);
PIN_MEMBER(batten_writer_options, 56, no_sync, bool);
PIN_MEMBER(batten_writer_options, 57, no_overwrite, bool);
PIN_MEMBER(batten_writer_options, 64, filesystem, const batten_filesystem *);
PIN_MEMBER(batten_writer_options, 72, warn, void (*)(void *, const char *));
PIN_MEMBER(batten_writer_options, 80, warn_context, void *);
PIN_MEMBER(batten_writer_options, 88, partition_by, const char *const *);
PIN_MEMBER(batten_writer_options, 96, partition_count, size_t);
PIN_MEMBER(batten_writer_options, 104, merge, batten_merging);
PIN_MEMBER(batten_writer_options, 112, flush_every, double);
PIN_MEMBER(batten_writer_options, 120, has_if_version, bool);
PIN_MEMBER(batten_writer_options, 128, if_version, int64_t);
PIN_MEMBER(batten_writer_options, 136, optimize_for, batten_access);
PIN_MEMBER(batten_writer_options, 144, column_options, const batten_column_options *);
PIN_MEMBER(batten_writer_options, 152, column_option_count, size_t);
PIN_LAST(batten_writer_options, column_option_count);

PIN_VALUE(BATTEN_ACCESS_SCAN, 0);
PIN_VALUE(BATTEN_ACCESS_TAKE, 1);
PIN_MEMBER(batten_column_options, 0, struct_size, size_t);
PIN_MEMBER(batten_column_options, 8, name, const char *);
PIN_MEMBER(batten_column_options, 16, compression, batten_compression);
PIN_MEMBER(batten_column_options, 20, has_compression_level, bool);
PIN_MEMBER(batten_column_options, 24, compression_level, int);
PIN_MEMBER(batten_column_options, 28, bloom_filter, bool);
PIN_MEMBER(batten_column_options, 32, bloom_false_positive_rate, double);
PIN_MEMBER(batten_column_options, 40, encodings, uint32_t);
PIN_MEMBER(batten_column_options, 44, no_dictionary, bool);
PIN_MEMBER(batten_column_options, 45, no_statistics, bool);
PIN_MEMBER(batten_column_options, 46, full_page_index, bool);
PIN_MEMBER(batten_column_options, 48, page_rows, int64_t);
PIN_MEMBER(batten_column_options, 56, page_bytes, int64_t);
PIN_MEMBER(batten_column_options, 64, descending, bool);
PIN_MEMBER(batten_column_options, 65, nulls_first, bool);
PIN_MEMBER(batten_column_options, 68, sort_key, int);
PIN_LAST(batten_column_options, sort_key);
PIN_VALUE(BATTEN_MERGE_DEFAULT, 0);
PIN_VALUE(BATTEN_MERGE_ALWAYS, 1);
PIN_VALUE(BATTEN_MERGE_NEVER, 2);
PIN_MEMBER(batten_edit_options, 0, struct_size, size_t);
PIN_MEMBER(batten_edit_options, 8, has_if_version, bool);
PIN_MEMBER(batten_edit_options, 16, if_version, int64_t);
PIN_LAST(batten_edit_options, if_version);
PIN_FUNCTION(batten_writer_try_append, bool, (batten_writer *, batten_builder *));
PIN_FUNCTION(batten_writer_flush, batten_status, (batten_writer *, batten_error *));
PIN_FUNCTION(batten_writer_stop_thread, batten_status, (batten_writer *, batten_error *));
PIN_FUNCTION(batten_writer_lock, batten_status, (batten_writer *, batten_error *));
PIN_FUNCTION(batten_writer_unlock, void, (batten_writer *));
PIN_FUNCTION(batten_writer_last, batten_status, (batten_writer *, batten_array **, batten_error *));
PIN_FUNCTION(batten_writer_durable_rows, int64_t, (const batten_writer *));
PIN_FUNCTION(batten_writer_finish, batten_status, (batten_writer *, batten_error *));
PIN_FUNCTION(batten_dataset_overhead, batten_status,
             (const batten_dataset *, uint64_t *, batten_error *));
PIN_FUNCTION(batten_writer_add_columns, batten_status,
             (batten_writer *, struct ArrowArrayStream *, const batten_edit_options *,
              batten_error *));
PIN_FUNCTION(batten_writer_drop_columns, batten_status,
             (batten_writer *, const char *const *, size_t, const batten_edit_options *,
              batten_error *));
PIN_FUNCTION(batten_writer_delete, batten_status,
             (batten_writer *, const batten_filter *, const batten_edit_options *, int64_t *,
              batten_error *));
PIN_FUNCTION(batten_writer_keep_last, batten_status,
             (batten_writer *, int64_t, const batten_edit_options *, batten_error *));
PIN_FUNCTION(batten_writer_update_metadata, batten_status,
             (batten_writer *, const batten_key_value *, size_t, batten_error *));
PIN_FUNCTION(batten_writer_open, batten_status,
             (const char *, const batten_writer_options *, batten_writer **, batten_error *));
PIN_FUNCTION(batten_writer_open_whole, batten_status,
             (const char *, const batten_writer_options *, batten_writer **, batten_error *));
PIN_FUNCTION(batten_writer_append, batten_status,
             (batten_writer *, batten_builder *, batten_error *));
PIN_FUNCTION(batten_writer_append_array, batten_status,
             (batten_writer *, const batten_array *, batten_error *));
PIN_FUNCTION(batten_writer_extend, batten_status,
             (batten_writer *, struct ArrowArrayStream *, batten_error *));
PIN_FUNCTION(batten_writer_begin, batten_status, (batten_writer *, batten_error *));
PIN_FUNCTION(batten_writer_begin_with_key, batten_status,
             (batten_writer *, batten_bytes, batten_error *));
PIN_FUNCTION(batten_writer_key_was_new, bool, (const batten_writer *));
PIN_FUNCTION(batten_writer_commit, batten_status, (batten_writer *, batten_error *));
PIN_FUNCTION(batten_writer_rollback, void, (batten_writer *));
PIN_FUNCTION(batten_writer_set_batch_rows, batten_status,
             (batten_writer *, int64_t, batten_error *));
PIN_FUNCTION(batten_writer_truncate, batten_status, (batten_writer *, int64_t, batten_error *));
PIN_FUNCTION(batten_writer_num_rows, int64_t, (const batten_writer *));
PIN_FUNCTION(batten_writer_schema, const batten_schema *, (const batten_writer *));
PIN_FUNCTION(batten_writer_close, batten_status, (batten_writer *, batten_error *));
PIN_FUNCTION(batten_writer_abandon, void, (batten_writer *));
PIN_FUNCTION(batten_write, batten_status,
             (const char *, struct ArrowArrayStream *, const batten_writer_options *,
              batten_error *));

/* filter.h, as text */
PIN_FUNCTION(batten_field_path_find, batten_status,
             (const batten_schema *, const char *, const char **, batten_field_path *,
              batten_error *));
PIN_FUNCTION(batten_filter_parse, batten_status,
             (const char *const *, size_t, batten_filter **, batten_error *));

/* input.h */
PIN_VALUE(BATTEN_FILE_UNKNOWN, 0);
PIN_VALUE(BATTEN_FILE_PARQUET, 1);
PIN_VALUE(BATTEN_FILE_ARROW, 2);
PIN_VALUE(BATTEN_FILE_ARROW_STREAM, 3);
PIN_VALUE(BATTEN_FILE_JSON, 4);
PIN_VALUE(BATTEN_FILE_NPY, 5);
PIN_VALUE(BATTEN_FILE_NPZ, 6);
PIN_FUNCTION(batten_file_type_of_name, batten_file_type, (const char *));
PIN_FUNCTION(batten_file_type_of_start, batten_file_type, (batten_bytes, const char *));
PIN_FUNCTION(batten_error_is_other_format, bool, (const batten_error *));
PIN_MEMBER(batten_input_options, 0, struct_size, size_t);
PIN_MEMBER(batten_input_options, 8, dataset, const batten_dataset_options *);
PIN_MEMBER(batten_input_options, 16, schema, const batten_schema *);
PIN_MEMBER(batten_input_options, 24, column_name, const char *);
PIN_MEMBER(batten_input_options, 32, progress, void (*)(void *, uint64_t, uint64_t));
PIN_MEMBER(batten_input_options, 40, progress_context, void *);
PIN_LAST(batten_input_options, progress_context);
PIN_MEMBER(batten_pipe, 0, struct_size, size_t);
PIN_MEMBER(batten_pipe, 8, name, const char *);
PIN_MEMBER(batten_pipe, 16, type, batten_file_type);
PIN_MEMBER(batten_pipe, 24, read, batten_stream_input);
PIN_MEMBER(batten_pipe, 32, is_ready, bool (*)(void *, int));
PIN_MEMBER(batten_pipe, 40, context, void *);
PIN_MEMBER(batten_pipe, 48, most_delay, double);
PIN_LAST(batten_pipe, most_delay);
PIN_FUNCTION(batten_input_open, batten_status,
             (const char *, const batten_input_options *, batten_input **, batten_error *));
PIN_FUNCTION(batten_input_of_dataset, batten_status,
             (const batten_dataset *, const batten_selection *, const batten_input_options *,
              batten_input **, batten_error *));
PIN_FUNCTION(batten_input_of_pipe, batten_status,
             (const batten_pipe *, const batten_input_options *, batten_input **, batten_error *));
PIN_FUNCTION(batten_input_close, void, (batten_input *));
PIN_FUNCTION(batten_input_schema, const batten_schema *, (const batten_input *));
PIN_FUNCTION(batten_input_next, batten_status,
             (batten_input *, const batten_schema *, batten_array **, batten_error *));
PIN_FUNCTION(batten_input_line, int64_t, (const batten_input *));

/* trend.h */
PIN_MEMBER(batten_trend_options, 0, struct_size, size_t);
PIN_MEMBER(batten_trend_options, 8, bins, size_t);
PIN_MEMBER(batten_trend_options, 16, x, const batten_field_path *);
PIN_MEMBER(batten_trend_options, 24, max_values, uint64_t);
PIN_MEMBER(batten_trend_options, 32, positive_only, bool);
PIN_MEMBER(batten_trend_options, 33, reserved, bool[7]);
PIN_LAST(batten_trend_options, reserved);
PIN_MEMBER(batten_trend_point, 0, x, double);
PIN_MEMBER(batten_trend_point, 8, y, double);
PIN_SIZE(batten_trend_point, 16);
PIN_MEMBER(batten_trend_bin, 0, count, int64_t);
PIN_MEMBER(batten_trend_bin, 8, not_finite, int64_t);
PIN_MEMBER(batten_trend_bin, 16, mean, double);
PIN_MEMBER(batten_trend_bin, 24, first, batten_trend_point);
PIN_MEMBER(batten_trend_bin, 40, last, batten_trend_point);
PIN_MEMBER(batten_trend_bin, 56, lowest, batten_trend_point);
PIN_MEMBER(batten_trend_bin, 72, highest, batten_trend_point);
PIN_SIZE(batten_trend_bin, 88);
PIN_VALUE(BATTEN_TREND_NOT_BLANK, 0);
PIN_VALUE(BATTEN_TREND_NO_ROWS, 1);
PIN_VALUE(BATTEN_TREND_ALL_NULL, 2);
PIN_VALUE(BATTEN_TREND_NOT_FINITE, 3);
PIN_VALUE(BATTEN_TREND_NOT_POSITIVE, 4);
PIN_VALUE(BATTEN_TREND_TOO_LARGE, 5);
PIN_VALUE(BATTEN_TREND_SAME_NAME, 6);
PIN_MEMBER(batten_trend, 0, path, batten_field_path);
PIN_MEMBER(batten_trend, 16, field, const batten_schema *);
PIN_MEMBER(batten_trend, 24, blank, batten_trend_blank);
PIN_MEMBER(batten_trend, 32, text, const char *);
PIN_MEMBER(batten_trend, 40, bins, const batten_trend_bin *);
PIN_MEMBER(batten_trend, 48, bin_count, size_t);
PIN_MEMBER(batten_trend, 56, x_start, double);
PIN_MEMBER(batten_trend, 64, x_stop, double);
PIN_MEMBER(batten_trend, 72, least, batten_value);
PIN_MEMBER(batten_trend, 88, most, batten_value);
PIN_MEMBER(batten_trend, 104, not_positive, int64_t);
PIN_FUNCTION(batten_dataset_trends, batten_status,
             (const batten_dataset *, const batten_selection *, const batten_trend_options *,
              batten_trends **, batten_error *));
PIN_FUNCTION(batten_trends_at, const batten_trend *, (const batten_trends *, size_t));
PIN_FUNCTION(batten_trends_release, void, (const batten_trends *));

/* Copies and checked getters, in builder.h, tensor.h and value.h */
PIN_FUNCTION(batten_builder_tensor_copy, void,
             (batten_builder *, batten_dtype, int32_t, const int64_t *, const void *));
PIN_FUNCTION(batten_tensor_size, int64_t, (const batten_tensor *));
PIN_FUNCTION(batten_tensor_get_elements, batten_status,
             (const batten_tensor *, batten_dtype, const void **, batten_error *));
PIN_FUNCTION(batten_tensor_copy, batten_status,
             (const batten_tensor *, batten_dtype, const void *, void *, size_t, batten_error *));
PIN_FUNCTION(batten_value_get_field, batten_status,
             (batten_value, const char *, batten_value *, batten_error *));
PIN_FUNCTION(batten_value_get_item, batten_status,
             (batten_value, int64_t, batten_value *, batten_error *));
PIN_FUNCTION(batten_value_get_bool, batten_status, (batten_value, bool *, batten_error *));
PIN_FUNCTION(batten_value_get_int, batten_status, (batten_value, int64_t *, batten_error *));
PIN_FUNCTION(batten_value_get_uint, batten_status, (batten_value, uint64_t *, batten_error *));
PIN_FUNCTION(batten_value_get_float, batten_status, (batten_value, double *, batten_error *));
PIN_FUNCTION(batten_value_get_bytes, batten_status, (batten_value, batten_bytes *, batten_error *));
