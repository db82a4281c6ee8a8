// Accesses private ivars through reflection and key-value coding.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Person : NSObject
@end

@implementation Person {
  NSString *_nickName;
  int _age;
}
@end

int main(void) {
  @autoreleasepool {
    Person *person = [Person new];
    unsigned count;
    Ivar *ivars = class_copyIvarList(Person.class, &count);
    for (unsigned i = 0; i < count; i++) {
      printf("%s %s\n", ivar_getName(ivars[i]), ivar_getTypeEncoding(ivars[i]));
      if (strcmp(ivar_getName(ivars[i]), "_nickName") == 0)
        object_setIvar(person, ivars[i], @"Countess");
    }
    free(ivars);

    // Key-value coding finds no accessor, so it uses the ivar, and boxes a number.
    [person setValue:@36 forKey:@"age"];
    printf("%s is %d\n", [[person valueForKey:@"nickName"] UTF8String],
           [[person valueForKey:@"age"] intValue]);
  }
}

// Output:
// _nickName @"NSString"
// _age i
// Countess is 36
