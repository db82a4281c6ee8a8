// A fix for a class that the host defines in Rust.
#include <stdio.h>

__attribute__((objc_root_class))
@interface Greeter
- (const char *)name;
@end

@implementation Greeter (Spelling)
- (const char *)greeting {
  static _Thread_local char text[64];
  snprintf(text, sizeof text, "Hello, %s", [self name]);
  return text;
}
@end
