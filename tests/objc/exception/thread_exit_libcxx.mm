// glibc ends a thread with GCC's unwinder, so that must precede LLVM's in the search order.
// test: libc++
// test: flags -Wl,--no-as-needed -lgcc_s
#include "parts/thread_exit.h"
