// Callers and callees without ARC.
#include "support.h"

id create_with_arc(void);

static id stored;

// Only the autorelease pool owns this object.
void store_unretained_object(void) { stored = create_with_arc(); }

id get_stored_object(void) { return stored; }
