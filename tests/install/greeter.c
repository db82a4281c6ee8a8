// Creates a class from C. GCC's libobjc has neither Block.h nor objc_msgSend, so this builds only
// if hotsend's headers and library are found first.
#include <Block.h>
#include <objc/runtime.h>
#include <stdio.h>

static void print_hello(id self, SEL _cmd) { puts("hello"); }
static void print_goodbye(id self, SEL _cmd) { puts("goodbye"); }

int main(void) {
  void (*send)(id, SEL) = (void (*)(id, SEL))(void (*)(void))objc_msgSend;
  SEL greet = sel_registerName("greet");
  Class cls = objc_allocateClassPair(Nil, "Greeter", 0);
  class_addMethod(cls, greet, (IMP)print_hello, "v@:");
  objc_registerClassPair(cls);

  id greeter = class_createInstance(cls, 0);
  send(greeter, greet);
  class_replaceMethod(cls, greet, (IMP)print_goodbye, "v@:");
  send(greeter, greet);
  object_dispose(greeter);
}
