// A workload of your own: hotsend bench --workload benches/example.m --threads 2
#include <bench.h>

@interface Account : BenchObject {
  long balance;
}
@end

@implementation Account
- (void)deposit:(long)amount {
  @synchronized(self) { balance += amount; }
}
- (long)balance { return balance; }
@end

static void deposit(long count) {
  Account *account = [Account new];
  for (long i = 0; i < count; i++) [account deposit:2];
  CHECK([account balance] == 2 * count);
}
WORKLOAD("deposit", .run = deposit)
