/* How rows are encoded: the choices that writing, converting and compacting share. None of them
 * changes the values that are read back. */
#ifndef BATTEN_ENCODING_H
#define BATTEN_ENCODING_H

#include "batten/base.h"

/* Parquet encodings that some readers lack, and that are therefore off by default. */
typedef enum batten_encoding {
    BATTEN_ENCODING_DELTA = 1,            /* For integers, strings and bytes. */
    BATTEN_ENCODING_BYTE_STREAM_SPLIT = 2 /* For floats. */
} batten_encoding;

/* The kind of reading that a file is laid out for. */
typedef enum batten_access {
    BATTEN_ACCESS_SCAN = 0,
    /* Scattered rows. Parquet gets small pages, few of which are compressed. An Arrow file suits
     * them as it is, unless it is compressed, which is then BATTEN_UNSUPPORTED. */
    BATTEN_ACCESS_TAKE
} batten_access;

/* Options for some of a file's columns. Where several of these reach one column, each overrides
 * the members that it sets: first those with no name, and then from the shortest path to the
 * longest. The Arrow formats take only a codec and its level, and only with no name. */
typedef struct batten_column_options {
    size_t struct_size; /* The same throughout an array of these. */
    /* A column, with all the fields inside it; a dotted path such as "muons.pt", in which a list's
     * items have no name; or NULL for every column. A name that the schema lacks is BATTEN_SCHEMA.
     * But a log whose schema is inferred may gain the column later, so it only warns as it closes.
     */
    const char *name;
    batten_compression compression;
    /* Up to 22 for zstd, which also has negative levels; 1 to 12 for gzip and lz4; 0 to 11 for
     * brotli. Under BATTEN_COMPRESSION_AUTO it is zstd's. By default a fast level is used. */
    bool has_compression_level;
    int compression_level;

    /* Each column chunk gets a Bloom filter, sized for its distinct values. Booleans get none. */
    bool bloom_filter;
    double bloom_false_positive_rate; /* By default 0.01. */

    uint32_t encodings; /* Any batten_encoding values, or-ed together. */
    bool no_dictionary; /* An Arrow dictionary of strings keeps its own all the same. */
    bool no_statistics;
    /* In a log, a chunk of one page gets no column index, which would repeat its statistics. With
     * this it does. */
    bool full_page_index;
    int64_t page_rows;  /* The most rows in a page. */
    int64_t page_bytes; /* About the most bytes of plain values in a page. */

    /* From 1: the column's place among those that the rows are sorted by. Nothing is sorted for
     * you. Each row group is checked, and states as much of this order as it has. */
    bool descending, nulls_first;
    int sort_key;
} batten_column_options;

#endif
