// A C host on pthreads that patches a class while its workers send to it.
//
//   cc examples/c_host.c $(pkg-config --cflags --libs libobjc) -pthread
#include <objc/hotsend.h>
#include <objc/message.h>
#include <objc/runtime.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef long (*Tax)(id self, SEL selector, long amount);

enum { WORKERS = 4, ROUNDS = 1000 };

static id till;
static SEL tax_on;
static atomic_bool closing;
static IMP beneath_holiday;

static long usual_tax(id self, SEL selector, long amount) { return amount / 5; }

static long holiday_tax(id self, SEL selector, long amount) {
  return ((Tax)beneath_holiday)(self, selector, amount) / 2;
}

static void *work(void *unused) {
  while (!closing) {
    long tax = ((Tax)objc_msgSend)(till, tax_on, 100);
    if (tax != 20 && tax != 10) abort();
  }
  return NULL;
}

int main(void) {
  tax_on = sel_registerName("taxOn:");
  Class cls = objc_allocateClassPair(Nil, "Till", 0);
  class_addMethod(cls, tax_on, (IMP)usual_tax, "q@:q");
  objc_registerClassPair(cls);
  till = class_createInstance(cls, 0);

  pthread_t workers[WORKERS];
  for (int i = 0; i < WORKERS; i++) pthread_create(&workers[i], NULL, work, NULL);

  hotsend_patch *holiday = hotsend_patch_create();
  hotsend_patch_wrap(holiday, cls, tax_on, (IMP)holiday_tax, "q@:q", &beneath_holiday);
  long total = 0;
  for (int round = 0; round < ROUNDS; round++) {
    if (!hotsend_patch_commit(holiday)) {
      fprintf(stderr, "%s\n", hotsend_patch_error(holiday));
      return 1;
    }
    total += ((Tax)objc_msgSend)(till, tax_on, 100);
    hotsend_patch_revert(holiday);
    total += ((Tax)objc_msgSend)(till, tax_on, 100);
  }
  hotsend_patch_destroy(holiday);

  closing = 1;
  for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
  object_dispose(till);
  printf("%d holidays came and went; the tax was %ld\n", ROUNDS, total);
  return total != ROUNDS * (10 + 20);
}
