// The example of a C host.
#include "../../../examples/c_host.c"
