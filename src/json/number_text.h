#include "scalar/number_text.h"
#include "type/meaning.h"
