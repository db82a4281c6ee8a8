// Block IMPs work when memory cannot be made executable, as under MemoryDenyWriteExecute=yes.
#include "parts/deny.h"
#include <sys/mman.h>

// Creates enough IMPs to need several chunks of stubs.
static void call_block_imps(void) {
  for (long i = 0; i < 1000; i++) {
    IMP imp = imp_implementationWithBlock(^(id receiver, long addend) {
      return i + addend;
    });
    CHECK_EQ(((long (*)(id, SEL, long))imp)(nil, NULL, 5), i + 5);
  }
}

int main(void) {
  if (!can_deny_system_calls())
    return 0;
  deny_system_call(SYS_mprotect, PROT_EXEC);
  deny_system_call(SYS_mmap, PROT_WRITE | PROT_EXEC);
  CHECK_IN_CHILD(call_block_imps());
  deny_system_call(SYS_memfd_create, 0);
  setenv("TMPDIR", ".", 1);
  CHECK_IN_CHILD(call_block_imps());
  deny_system_call(SYS_mmap, PROT_EXEC);
  CHECK_ABORTS(call_block_imps(), "the system denies making memory executable");
}
