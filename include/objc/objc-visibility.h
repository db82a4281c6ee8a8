/* Alias of Availability.h. */
#pragma once
#include "Availability.h"
