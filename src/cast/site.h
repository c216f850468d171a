/* Where an array lies within the one that is being cast. */
#ifndef BT_CAST_SITE_H
#define BT_CAST_SITE_H

#include "array/array.h"
#include "scalar/rounding.h"

typedef struct bt_site {
    const bt_path *path;
    const struct bt_site *parent;
    const batten_array *holder; /* The struct or list at `parent` whose child this is, if any. */
    bt_rounding rounding;
    batten_error *err;
} bt_site;

/* Whether no struct or list above value `index` is null. Arrow allows any bytes beneath a null, so
 * a value that does not fit is an error only if it is visible. */
bool bt_site_is_visible(const bt_site *site, int64_t index);

#endif
