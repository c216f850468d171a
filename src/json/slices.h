/* Builds many records on every core.
 *
 * Each slice of the records gets a builder of its own, whose tape stays in its core's cache. The
 * slices' arrays are then widened to one type and joined, as the arrays of any column are. Where
 * the slices begin depends only on the records, so the result never depends on the threads. */
#ifndef BT_JSON_SLICES_H
#define BT_JSON_SLICES_H

#include "builder/builder.h"
#include "json/records.h"
#include "json/survey.h"

/* Builds all the waiting records, as bt_json_build() does. `*out` stays NULL if they make only one
 * slice. A failure does not tell which record is at fault. */
batten_status bt_json_build_in_slices(const bt_json_records *records, const bt_json_survey *survey,
                                      bt_finish_options options, batten_array **out,
                                      batten_error *err);

#endif
