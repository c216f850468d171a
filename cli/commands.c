#include "commands.h"

const char program_summary[] = "look into, follow, feed and repair Parquet and Arrow files";

const char program_details[] =
    "A PATH is a Parquet file, an Arrow file or stream, or a folder of them. A - stands for "
    "standard input or output.";

const char shell_names[] = "bash zsh fish";

const flag flags[FLAG_ID_COUNT] = {
    [FLAG_COLUMNS] = {"columns", 'c', "NAMES", NULL,
                      "keep these columns, as in epoch,weights.fc1,val_*"},
    [FLAG_ROWS] = {"rows", 'r', "A:B", NULL,
                   "keep the rows from A to before B; negative numbers count from the end"},
    [FLAG_WHERE] = {"where", 'w', "TEST", NULL,
                    "keep the rows that pass, as in 'loss < 0.1 and split in (val, test)'"},
    [FLAG_COUNT] = {"count", 'n', "N", NULL, "show N rows, rather than 10"},
    [FLAG_X_AXIS] = {"x-axis", 'x', "NAME", NULL, "draw against this column, rather than the row"},
    [FLAG_LOG] = {"log", 0, NULL, NULL, "make the y axis logarithmic"},
    [FLAG_FOLLOW] = {"follow", 'f', NULL, NULL, "go on to show rows as they are committed"},
    [FLAG_OUTPUT] = {"output", 'o', "FILE", NULL, "write an SVG picture to this file"},
    [FLAG_STORED] = {"stored", 0, NULL, NULL, "show the Arrow types as they are stored"},
    [FLAG_BATCHES] = {"batches", 0, "A:B", NULL, "only the batches from A to before B"},
    [FLAG_PAGES] = {"pages", 0, NULL, NULL, "list each page of a Parquet file too"},
    [FLAG_JSON] = {"json", 0, NULL, NULL, "print JSON"},
    [FLAG_TABLE] = {"table", 0, NULL, NULL, "print a table, even into a pipe"},
    [FLAG_LIKE] = {"like", 0, "FILE", NULL, "take the schema from this Parquet or Arrow file"},
    [FLAG_FORMAT] = {"format", 0, "NAME", "parquet arrow arrows jsonl npy npz",
                     "what to write, if the name does not tell"},
    [FLAG_COMPRESSION] = {"compression", 0, "NAME", "auto none zstd lz4 snappy gzip brotli",
                          "how to compress, or with COLUMN=NAME one column"},
    [FLAG_COMPRESSION_LEVEL] = {"compression-level", 0, "N", NULL,
                                "how hard to compress, or with COLUMN=N one column"},
    [FLAG_BLOOM_FILTER] = {"bloom-filter", 0, "COLUMN", NULL,
                           "give this column Bloom filters; may be repeated"},
    [FLAG_OPTIMIZE_FOR] = {"optimize-for", 0, "READS", "scan take",
                           "lay the file out for whole columns, or for scattered rows"},
    [FLAG_BATCH_ROWS] = {"batch-rows", 0, "N", NULL, "put at most N rows in a batch"},
    [FLAG_DELETE] = {"delete", 0, "TEST", NULL, "remove the rows that pass, as for --where"},
    [FLAG_KEEP_LAST] = {"keep-last", 0, "N", NULL, "remove all but the last N rows"},
    [FLAG_ADD_COLUMNS] = {"add-columns", 0, "FILE", NULL,
                          "add the columns of this Parquet or Arrow file, row for row"},
    [FLAG_DROP_COLUMN] = {"drop-column", 0, "NAME", NULL, "remove this column; may be repeated"},
    [FLAG_METADATA] = {"metadata", 0, "KEY=VALUE", NULL,
                       "set this key, or without =VALUE remove it; may be repeated"},
    [FLAG_IF_VERSION] = {"if-version", 0, "N", NULL,
                         "fail if the folder has changed since this version"},
    [FLAG_AT] = {"at", 0, "VERSION", NULL, "read a folder as it was after this commit"},
    [FLAG_PARTITION_BY] = {"partition-by", 0, "NAME", NULL,
                           "put the rows in hive partitions by this column; may be repeated"},
    [FLAG_KEY] = {"key", 0, "TEXT", NULL, "make one commit, unless the folder has seen this key"},
    [FLAG_PART_BYTES] = {"part-bytes", 0, "N", NULL,
                         "aim at parts of N bytes, rather than 256 MiB"},
    [FLAG_MERGE] = {"merge", 0, NULL, NULL, "merge small commits into large batches as they come"},
    [FLAG_FLUSH_EVERY] = {"flush-every", 0, "SECONDS", NULL,
                          "commit what has gathered within this time; implies --merge"},
    [FLAG_NO_SYNC] = {"no-sync", 0, NULL, NULL,
                      "do not wait for the disk; a power cut may then lose the whole file"},
    [FLAG_FORCE] = {"force", 0, NULL, NULL, "replace a target that exists"},
    [FLAG_INT96] = {"int96", 0, "UNIT", "ns us ms s", "the unit of old Parquet INT96 timestamps"},
    [FLAG_THREADS] = {"threads", 0, "N", NULL, "use at most N threads"},
    [FLAG_MAN] = {"man", 0, NULL, NULL, "print the manual page"},
    [FLAG_HELP] = {"help", 'h', NULL, NULL, "show this help"},
};

#define WITH(name) (UINT64_C(1) << FLAG_##name)
#define READING (WITH(INT96) | WITH(THREADS))
#define SELECTING (WITH(COLUMNS) | WITH(ROWS) | WITH(WHERE))
#define SHOWING (READING | SELECTING | WITH(JSON) | WITH(TABLE))
#define ENCODING                                                                                   \
    (WITH(COMPRESSION) | WITH(COMPRESSION_LEVEL) | WITH(BLOOM_FILTER) | WITH(OPTIMIZE_FOR))
#define WRITING (ENCODING | WITH(BATCH_ROWS) | WITH(NO_SYNC) | WITH(THREADS))

#define HOW_ROWS_LOOK                                                                              \
    "A terminal gets a table that fits its width, with long values shortened. A pipe or a file "   \
    "gets JSON Lines that lose nothing: NaN, Infinity, decimals and ISO 8601 times are strings, "  \
    "bytes are base64, and tensors are nested lists."

const command commands[] = {
    {"info",
     "PATH...",
     1,
     SIZE_MAX,
     READING | WITH(JSON) | WITH(AT),
     run_info,
     "summarize a file: rows, columns, sizes and trends",
     "Shows the rows and batches, whether the file was closed, and each column's type and share "
     "of the bytes. Columns of numbers that are cheap to read also get their range, and a "
     "sparkline of their mean from the first row to the last, or else the reason for having none.",
     {"batten info run.parquet\tsee what is in a file",
      "batten info --json runs/ | jq .rows\tcount a folder's rows"}},
    {"schema",
     "PATH...",
     1,
     SIZE_MAX,
     WITH(INT96) | WITH(JSON) | WITH(STORED),
     run_schema,
     "list the columns and their types",
     "Types are shown as their values read, so a tensor is a tensor and not the struct that "
     "stores it. The JSON form has both forms, and all metadata.",
     {"batten schema run.parquet\tlist the columns",
      "batten schema --stored run.parquet\tsee them as other libraries do"}},
    {"meta",
     "PATH...",
     1,
     SIZE_MAX,
     WITH(INT96) | WITH(JSON) | WITH(BATCHES) | WITH(PAGES),
     run_meta,
     "show how it is stored: batches, pages, encodings, statistics",
     "Lists each stored column of each batch. A batch is a Parquet row group or an Arrow record "
     "batch.",
     {"batten meta data.parquet\tsee every row group",
      "batten meta --batches 0 --pages data.parquet\tsee the first one's pages"}},
    {"cat",
     "PATH...",
     1,
     SIZE_MAX,
     SHOWING | WITH(AT),
     run_cat,
     "print rows",
     HOW_ROWS_LOOK,
     {"batten cat run.parquet -c epoch,loss\tprint two columns",
      "batten cat run.parquet --rows 47 | jq .weights\tpass one row on",
      "batten cat runs/ --where 'loss < 0.1'\tprint the rows that pass"}},
    {"head",
     "PATH...",
     1,
     SIZE_MAX,
     SHOWING | WITH(COUNT) | WITH(AT),
     run_head,
     "print the first rows",
     HOW_ROWS_LOOK,
     {"batten head data.parquet\tprint the first 10 rows",
      "batten head -n 1 -w 'loss is null' run.arrow\tfind the first with no loss"}},
    {"tail",
     "PATH...",
     1,
     SIZE_MAX,
     SHOWING | WITH(COUNT) | WITH(FOLLOW),
     run_tail,
     "print the last rows, or follow a file as it grows",
     HOW_ROWS_LOOK "\nWith --follow it waits for a file that does not exist yet, and runs until it "
                   "is interrupted. If the writer truncates the file, it says so and goes on from "
                   "the first row that changed.",
     {"batten tail -n 3 run.parquet\tprint the last 3 rows",
      "batten tail -f run.parquet -c epoch,loss\twatch a training run"}},
    {"plot",
     "PATH...",
     1,
     SIZE_MAX,
     READING | SELECTING | WITH(X_AXIS) | WITH(LOG) | WITH(FOLLOW) | WITH(OUTPUT) | WITH(FORCE),
     run_plot,
     "draw columns as curves, in the terminal or as SVG",
     "Each PATH is one run. Each column of --columns gets a panel, with a curve in it for each run "
     "that has that column. Where there are more rows than dots, a line shows their mean and a "
     "fainter band their least and greatest values, so no spike is lost.\n"
     "With --follow it waits for runs and columns that do not exist yet, and draws again as they "
     "change, until it is interrupted. --output replaces an earlier plot without --force.",
     {"batten plot runs/*.parquet -c loss -x step --log\tcompare runs",
      "batten plot run.parquet -c 'loss,val_*' -f\twatch a training run",
      "batten plot a/ b/ -c loss -o loss.svg\tmake a picture"}},
    {"append",
     "PATH [FILE]",
     1,
     2,
     WRITING | WITH(FORMAT) | WITH(LIKE) | WITH(INT96) | WITH(PARTITION_BY) | WITH(KEY) |
         WITH(MERGE) | WITH(FLUSH_EVERY),
     run_append,
     "add JSON Lines or Arrow batches to a file, durably",
     "Reads FILE, or else standard input, and adds its records to PATH, which it creates if need "
     "be. JSON Lines are committed whenever the input pauses, and in large batches when it does "
     "not. An Arrow stream in a pipe is committed batch by batch. A Parquet, Arrow or NumPy file "
     "is one commit.\n"
     "The schema widens as the records need, unless --like fixes it. At a line that cannot be "
     "stored exactly, every record before it is committed, and the message says which those are.",
     {"./train | batten append run.parquet\tlog what a program prints",
      "./sensor | batten append s.parquet --flush-every 1\tcommit once a second",
      "batten append events/ today.jsonl\tadd a file's records to a folder"}},
    {"edit",
     "PATH",
     1,
     1,
     WITH(DELETE) | WITH(KEEP_LAST) | WITH(ADD_COLUMNS) | WITH(DROP_COLUMN) | WITH(METADATA) |
         WITH(IF_VERSION) | WITH(NO_SYNC) | WITH(THREADS),
     run_edit,
     "remove rows, or add or drop columns, in place",
     "Makes one kind of change, as one commit that a crash cannot tear. A Parquet file or a folder "
     "gets only what changes. An Arrow file is rewritten.",
     {"batten edit run.parquet --delete 'loss is null'\tremove some rows",
      "batten edit saves/ --keep-last 3\tremove old checkpoints",
      "batten edit clips/ --add-columns scores.parquet\tadd a column of labels"}},
    {"convert",
     "SOURCE TARGET",
     2,
     2,
     WITH(INT96) | SELECTING | WRITING | WITH(FORMAT) | WITH(LIKE) | WITH(FORCE),
     run_convert,
     "copy among Parquet, Arrow, folders, JSON Lines and NumPy",
     "Content tells the source's format. The target's ending tells its own: .parquet, .arrow, "
     ".arrows (an Arrow stream), .jsonl, .npy, .npz, or / for a folder. Standard output gets an "
     "Arrow stream, unless --format says otherwise.\n"
     "The target appears whole or not at all. Of a source that is being written, it is a "
     "consistent snapshot. NumPy files are never unpickled.",
     {"batten convert log.jsonl log.parquet\tstore JSON Lines as Parquet",
      "batten convert run.parquet loss.npy -c loss\tmake one column a NumPy array",
      "batten convert a.parquet - | batten append b/\tpipe rows as an Arrow stream"}},
    {"verify",
     "PATH",
     1,
     1,
     WITH(THREADS) | WITH(JSON),
     run_verify,
     "check every checksum and all structure",
     "Reports each damaged batch with its place, and exits with 1 if there is any. What an "
     "unfinished commit left behind is reported too, and is no damage.",
     {"batten verify run.parquet\tcheck a file"}},
    {"recover",
     "SOURCE TARGET",
     2,
     2,
     WRITING | WITH(FORMAT) | WITH(LIKE) | WITH(FORCE) | WITH(JSON),
     run_recover,
     "copy what is sound of a damaged file to a new one",
     "Never alters the source, and says what it kept and what it lost. A Parquet file that has "
     "lost its footer has lost its schema too: with --like, name a whole file that the same "
     "program wrote.",
     {"batten recover cut.arrow saved.arrow\tsave the whole batches",
      "batten recover 7.parquet new.parquet --like 6.parquet\tsave a crashed writer's file"}},
    {"compact",
     "PATH",
     1,
     1,
     WRITING | WITH(PART_BYTES) | WITH(JSON),
     run_compact,
     "merge small batches or parts into large ones",
     "Rewrites a file or a folder in place, under one schema. A crash at any instant leaves the "
     "same rows.",
     {"batten compact run.parquet\tmake a finished log fast to scan"}},
    {"history",
     "FOLDER",
     1,
     1,
     WITH(JSON) | WITH(TABLE),
     run_history,
     "list the commits of a folder",
     "Shows each commit's version, time, operation and key, the rows that it added and removed, "
     "and how many the folder then had.",
     {"batten history events/\tsee what changed, and when",
      "batten history events/ | tail -n 1 | jq .version\tget the latest version"}},
    {"completion",
     "SHELL",
     1,
     1,
     0,
     run_completion,
     "print a completion script for bash, zsh or fish",
     "Installing Batten puts these scripts under share/, where a shell may find them by itself.",
     {"source <(batten completion bash)\tin ~/.bashrc",
      "source <(batten completion zsh)\tin ~/.zshrc, after compinit",
      "batten completion fish | source\tin config.fish"}},
    {"help",
     "[COMMAND]",
     0,
     1,
     WITH(MAN),
     run_help,
     "explain a command",
     "With no command, lists them all.",
     {"batten help convert\tread about one command",
      "batten help --man | man -l -\tread the whole manual"}},
    {0},
};
