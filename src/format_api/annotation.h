/* Parquet annotations that no Arrow type expresses: VARIANT, GEOMETRY, INTERVAL, ENUM, the zone of
 * a TIME, and any that a later format adds.
 *
 * Such a column reads as its storage type, and the annotation travels in the field's metadata,
 * under BT_ANNOTATION_KEY, so that it survives whatever the schema goes through on its way to
 * another file. It is not part of the field's type. Only parquet/annotation.h interprets the value;
 * here it is just compared. */
#ifndef BT_FORMAT_API_ANNOTATION_H
#define BT_FORMAT_API_ANNOTATION_H

#include "type/schema.h"

/* In place of an annotation, this marks a field to which the file's Arrow schema gave a type that
 * Arrow lacks, as polars does for Int128. It cannot be written again: pyarrow would refuse the
 * file. */
#define BT_UNKNOWN_ARROW_TYPE "UNKNOWN_ARROW_TYPE"

/* The first field with that mark, or NULL. */
const batten_schema *bt_find_unknown_arrow_type(const batten_schema *schema);

/* The schema as it was read before annotations were kept, which is what stored handles digested. */
batten_status bt_schema_without_annotations(const batten_schema *schema, batten_schema **out,
                                            batten_error *err);

/* Fails if values under `other` cannot be stored under `held`, or the reverse, because a field has
 * an annotation in both and the two differ, or annotate different storage types. */
batten_status bt_check_annotations_agree(const batten_schema *held, const batten_schema *other,
                                         batten_error *err);

/* The first field of `other` whose annotation, or lack of one, is not that of the same field in
 * `held`; or NULL. A field of the null type agrees with any. */
const batten_schema *bt_find_other_annotation(const batten_schema *held,
                                              const batten_schema *other);

#endif
