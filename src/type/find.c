#include "type/find.h"

size_t bt_find_child(const batten_schema *schema, const char *name, size_t hint) {
    for (size_t tried = 0; tried < schema->child_count; tried++) {
        size_t child = (hint + tried) % schema->child_count;
        if (strcmp(schema->children[child]->name, name) == 0) return child;
    }
    return SIZE_MAX;
}
