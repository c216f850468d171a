/* All of Batten. base.h states the conventions that every other header follows. */
#ifndef BATTEN_BATTEN_H
#define BATTEN_BATTEN_H

#include "batten/array.h"
#include "batten/base.h"
#include "batten/buffers.h"
#include "batten/builder.h"
#include "batten/column.h"
#include "batten/config.h"
#include "batten/dataset.h"
#include "batten/encoding.h"
#include "batten/filesystem.h"
#include "batten/filter.h"
#include "batten/input.h"
#include "batten/json.h"
#include "batten/loader.h"
#include "batten/maintain.h"
#include "batten/npy.h"
#include "batten/piece.h"
#include "batten/ragged.h"
#include "batten/schema.h"
#include "batten/state.h"
#include "batten/stream.h"
#include "batten/table.h"
#include "batten/tensor.h"
#include "batten/trend.h"
#include "batten/types.h"
#include "batten/value.h"
#include "batten/writer.h"

#endif
