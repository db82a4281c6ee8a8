#include "parts/thread_exit.h"
