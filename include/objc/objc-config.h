/* Another name for Availability.h. */
#pragma once
#include "Availability.h"
