/* Alias of runtime.h. */
#pragma once
#include "runtime.h"
