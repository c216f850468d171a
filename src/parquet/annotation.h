/* The text under BT_ANNOTATION_KEY (see format_api/annotation.h). It is stored in Arrow files and
 * manifests, so its form is fixed:
 *
 *     ENUM, BSON, INTERVAL    That annotation.
 *     UTC                     A TIME that is adjusted to UTC.
 *     6,0,0,-1,0,0,DCIAAA==   Any other, copied from the schema element: its physical type (-1 for
 * a group), length, number of children, converted type (-1 for none), scale and precision, and its
 * LogicalType's Thrift bytes in base64. */
#ifndef BT_PARQUET_ANNOTATION_H
#define BT_PARQUET_ANNOTATION_H

#include "base/vec.h"
#include "parquet/schema_tree.h"

/* Appends the text with a NUL after it, or nothing if the node's Arrow type says all there is. */
void bt_pq_annotation_put(const bt_pq_node *node, bt_vec *text);

/* Gives `element`, which has the storage type and annotation that the field's Arrow type maps to,
 * the annotation in the field's metadata. One that was made for another storage type no longer
 * describes the values, and is ignored. The element may borrow from `scratch`. */
batten_status bt_pq_annotation_apply(const batten_schema *field, bt_pq_element *element,
                                     bt_vec *scratch, batten_error *err);

#endif
