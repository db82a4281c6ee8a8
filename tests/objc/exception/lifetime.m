#include "parts/lifetime.h"
