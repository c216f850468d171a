/* A writer's options with their defaults filled in, and its own copies of what they refer to. */
#ifndef BT_WRITER_STORE_SETTINGS_H
#define BT_WRITER_STORE_SETTINGS_H

#include "batten/writer.h"
#include "commit/barrier.h"
#include "commit/file/snapshot.h"

typedef enum bt_purpose {
    BT_APPEND,
    BT_WRITE_WHOLE,
    BT_COMPACT,
} bt_purpose;

typedef struct bt_settings {
    bt_purpose purpose;
    char *path;           /* Absolute, so that a change of directory does no harm. */
    bool is_folder;       /* Of parts under a manifest. */
    bool has_made_folder; /* It did not exist before. */
    const batten_filesystem *filesystem;
    batten_format format; /* As given, until the store chooses it. */
    bt_encode_options encoding;
    bt_column_options *columns; /* The same as the encoding's, but owned. */
    bt_read_options reading;    /* For rows that are rewritten. */
    int64_t batch_rows;
    bool no_overwrite;
    bool has_if_version; /* A whole write needs the folder to be unchanged since this version: */
    int64_t if_version;
    bool merges;        /* Small commits are merged as the log grows, and at close. */
    double flush_every; /* In seconds; 0 if each call commits its own rows. */
    bt_durability durability;
    batten_schema *declared;     /* Or NULL. */
    batten_schema *metadata;     /* A struct of no fields. */
    batten_schema *partition_by; /* A struct with a field named for each key; or NULL. */
    void (*warn)(void *context, const char *message);
    void *warn_context;
} bt_settings;

/* `*settings` starts zeroed, and is freed after a failure too. */
batten_status bt_settings_init(bt_settings *settings, const char *path, bt_purpose purpose,
                               const batten_writer_options *given, batten_error *err);
void bt_settings_free(bt_settings *settings);

/* Takes the format of what exists already, unless the caller asked for another. */
batten_status bt_settings_adopt_format(bt_settings *settings, batten_format found,
                                       batten_error *err);
/* For a new file or folder: falls back on the path's ending, and checks that the format has
 * the options that were given. */
batten_status bt_settings_choose_format(bt_settings *settings, batten_error *err);

/* Fails once a sync has, since what is stored is then unknown. */
batten_status bt_check_unbroken(const bt_settings *settings, batten_error *err);

/* Tells the caller "<path>: <message>". */
void bt_warn(const bt_settings *settings, const char *format, ...) BT_PRINTF(2, 3);
/* For a schema that is about to be written anew. */
void bt_warn_of_lost_types(const bt_settings *settings, const batten_schema *schema);

#endif
