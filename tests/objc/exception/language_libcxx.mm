// test: libc++
#include "parts/language.h"
