/* Casting gives an array another type and keeps its values.
 *
 * Batten changes types in two steps. Widening (widen.h) looks at two schemas and chooses the
 * narrowest one for the values of both. Casting then converts arrays to it: the rows that a writer
 * is given, the rows that it stored before, or the files of a dataset. A declared schema skips the
 * first step.
 *
 * A cast walks the array and the target together, from the root down:
 *
 *   structs            match their fields by name, and a missing field becomes nulls
 *   lists, maps        keep their offsets where both layouts agree, and cast their items
 *   dictionaries, runs are decoded, or cast their values and are encoded again (encode.h)
 *   tensors            are split into shapes and elements (disassemble.h), and assembled again
 *   scalars            are converted one by one (cast_scalar.h)
 *
 * 1. No value changes or is dropped. One that does not fit, or a field that the target lacks, is a
 *    BATTEN_SCHEMA that names the field by its whole path. Only BT_ROUND_FLOATS may round.
 * 2. A value stays in its class (type/class.h), with these exceptions. Integers may become
 * decimals, lists of pairs and empty records may become maps, arrow.bool8 may be exchanged with its
 * int8 storage, and tensors with nested lists.
 * 3. Only values are judged. An array that has none casts to any type, and what lies beneath a null
 *    is ignored (site.h).
 * 4. Buffers are shared with the source wherever both types store the same bytes. */
#ifndef BT_CAST_CAST_H
#define BT_CAST_CAST_H

#include "array/array.h"
#include "scalar/rounding.h"
#include "tensor/assemble.h"

batten_status bt_array_cast(const batten_array *array, const batten_schema *target,
                            bt_rounding rounding, batten_array **out, batten_error *err);
/* The same for a field at `path` rather than a root. */
batten_status bt_field_cast(const batten_array *array, const batten_schema *target,
                            bt_rounding rounding, const bt_path *path, batten_array **out,
                            batten_error *err);

/* An array of the tensor type `target`, from shapes and trimmed elements in the order that it
 * stores. */
batten_status bt_cast_to_tensors(const bt_row_shapes *shapes, const batten_array *elements,
                                 const batten_schema *target, const bt_path *path,
                                 batten_array **out, batten_error *err);

#endif
