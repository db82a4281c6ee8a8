// test: libc++
#include "parts/lifetime.h"
