#include "cast/widen.h"
#include "scalar/decimal.h"
#include "scalar/number_text.h"
#include "scalar/ticks.h"
