// test: foundation
// test: arc
// test: flags -fobjc-arc-exceptions
// NSException and NSError.
#include "raises.h"

@interface Special : NSException
@end
@implementation Special
@end

static void log_uncaught_exception(NSException *exception) {
  fprintf(stderr, "the handler got %s\n", exception.name.UTF8String);
}

static void test_raise_preserves_name_and_reason(void) {
  NSMutableString *reason = [NSMutableString stringWithString:@"why"];
  NSException *created = [Special exceptionWithName:@"Name" reason:reason userInfo:@{@"k" : @1}];
  [reason appendString:@" not"];
  @try {
    [created raise];
    FAIL("-raise returned");
  } @catch (Special *caught) {
    CHECK(caught == created);
    CHECK_OBJECT(caught.description, @"why");
    CHECK_OBJECT(caught.userInfo[@"k"], @1);
  }
  CHECK_RAISES(NSRangeException, "3 of 2.5 列",
               [NSException raise:NSRangeException format:@"%d of %g %@", 3, 2.5, @"列"]);
  CHECK_RAISES(NSInternalInconsistencyException, "was 2", NSCAssert(1 > 2, @"was %d", 2));
  CHECK_RAISES(NSInternalInconsistencyException, "1 > 2", NSCParameterAssert(1 > 2));
  // An error inside the library also raises an NSException.
  CHECK_RAISES(NSInvalidArgumentException, "expected",
               [NSInvocation invocationWithMethodSignature:(id)created]);

  CHECK_ABORTS([created raise], "uncaught exception 'Name', reason: 'why'");
  CHECK_ABORTS(@throw @"a string", "uncaught a string");
  NSSetUncaughtExceptionHandler(log_uncaught_exception);
  CHECK(NSGetUncaughtExceptionHandler() == log_uncaught_exception);
  CHECK_ABORTS(@throw created, "the handler got Name", "reason: 'why'");
}

static const char *get_class_name(id self, SEL _cmd) {
  return object_getClassName(self);
}

static void test_error_describes_domain_and_code(void) {
  NSError *minimal = [NSError errorWithDomain:@"Disk" code:-7 userInfo:nil];
  CHECK(minimal.code == -7 && minimal.userInfo.count == 0 && !minimal.localizedFailureReason);
  CHECK_OBJECT(minimal.localizedDescription, @"The operation couldn’t be completed. (Disk error -7.)");
  NSError *described = [NSError errorWithDomain:@"Disk" code:-7
                                  userInfo:@{NSLocalizedDescriptionKey : @"Full"}];
  CHECK(strstr(described.description.UTF8String, "Error Domain=Disk Code=-7 \"Full\""));
  CHECK(![described isEqual:minimal]);

  // The common tutorial example of a class created at run time.
  Class cls = objc_allocateClassPair([NSError class], "RuntimeError", 0);
  class_addMethod(cls, @selector(report), (IMP)get_class_name, "v@");
  objc_registerClassPair(cls);
  NSError *created = [[cls alloc] initWithDomain:@"Disk" code:-7 userInfo:nil];
  CHECK([created isEqual:minimal] && created.hash == minimal.hash);
  CHECK([created respondsToSelector:@selector(report)]);
}

int main(void) {
  @autoreleasepool {
    test_raise_preserves_name_and_reason();
    test_error_describes_domain_and_code();
  }
}
