/* An object store in memory, behind a network that loses, repeats and delays requests. */
#ifndef TESTS_SUPPORT_BUCKET_H
#define TESTS_SUPPORT_BUCKET_H

#include "base/vec.h"
#include "batten/filesystem.h"

/* Starts as {0}, which is a store without faults. */
typedef struct bucket {
    bt_vec objects, delayed;
    uint64_t random;
    unsigned fault_percent;  /* Of the requests that change something; fewer of the others. */
    bool ignores_conditions; /* `create_object` overwrites, as on some servers. */
    /* Optional. Runs before each request, and may make requests itself. */
    void (*interleave)(void *context);
    void *context;
    size_t requests, faults;
} bucket;

/* One process's connection. */
typedef struct bucket_client {
    bucket *bucket;
    bool may_die, is_dead; /* A dead client's requests all fail, and reach nobody. */
    batten_filesystem filesystem;
} bucket_client;

/* The client stays where it is while its filesystem is in use. */
void bucket_connect(bucket *store, bucket_client *out);
/* Lets every delayed request arrive. */
void bucket_drain(bucket *store);
/* How many objects have `words` in their path. */
size_t bucket_count(const bucket *store, const char *words);
void bucket_free(bucket *store);

#endif
