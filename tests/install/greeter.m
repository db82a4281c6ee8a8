// A compiled class, swizzled with a method of its category.
#include <objc/runtime.h>
#include <stdio.h>

OBJC_ROOT_CLASS
@interface Greeter {
  Class isa;
}
@end

@implementation Greeter
+ (void)greet { puts("hello"); }
@end

@implementation Greeter (Parting)
+ (void)part { puts("goodbye"); }
@end

// Foundation libraries define this symbol. It must not conflict with the static library's.
void objc_enumerationMutation(id collection) { puts("mutated"); }

int main(void) {
  Class cls = objc_getClass("Greeter");
  [Greeter greet];
  method_exchangeImplementations(class_getClassMethod(cls, @selector(greet)),
                                 class_getClassMethod(cls, @selector(part)));
  [Greeter greet];
}
