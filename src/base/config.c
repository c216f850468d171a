/* Changing the context, which the cache then has to fit. */
#include "base/cache.h"
#include "base/context.h"
#include "base/error.h"

batten_status batten_configure(const batten_config *changes, batten_error *err) {
    batten_config config;
    BT_TRY(bt_options_copy(&config, sizeof config, changes, err));
    const char *wrong = NULL;
    if (config.threads < BATTEN_CONFIG_DEFAULT) wrong = "threads";
    if (config.cache_bytes < BATTEN_CONFIG_NO_CACHE) wrong = "cache_bytes";
    if (config.memory_limit < BATTEN_CONFIG_DEFAULT) wrong = "memory_limit";
    if (wrong) return bt_fail(err, BATTEN_INVALID, "the option `%s` is out of range", wrong);
    bt_context_set(&config);
    bt_cache_evict(bt_cache_time());
    return BATTEN_OK;
}
