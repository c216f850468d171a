#include "ipc/schema_read.h"
