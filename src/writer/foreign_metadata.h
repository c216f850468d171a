#include "metadata/foreign.h"
