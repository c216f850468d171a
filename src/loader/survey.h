/* Finding out whether a column can be stacked, so that it has one form in every batch.
 *
 * A type seldom says: lists and tensors may or may not differ in shape, and most numbers may be
 * null. The survey reads as little as will tell. Statistics usually answer for nulls, and tensors
 * store their shapes apart. Lists are read until two differ, which is to the end if none do. */
#ifndef BT_LOADER_SURVEY_H
#define BT_LOADER_SURVEY_H

#include "loader/columns.h"
#include "loader/samples.h"

/* Corrects the form of each column whose samples differ in shape, or have nulls to mask. */
batten_status bt_survey(const batten_dataset *dataset, const bt_samples *samples,
                        bt_batch_fields *fields, batten_error *err);

#endif
