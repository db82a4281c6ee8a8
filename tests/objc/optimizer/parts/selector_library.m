#include "support.h"

SEL get_library_selector(void) { return @selector(command); }
