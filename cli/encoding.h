/* The flags that choose how rows are encoded, by column or for all. */
#ifndef CLI_ENCODING_H
#define CLI_ENCODING_H

#include "batten/encoding.h"
#include "commands.h"

/* The result lasts until the program ends. A mistake ends the program. */
const batten_column_options *column_options(const arguments *given, size_t *count);

#endif
