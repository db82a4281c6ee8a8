#include "parts/language.h"
