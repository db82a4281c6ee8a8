// Key-value observing sets an object's isa to a generated subclass, which -class hides.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Person : NSObject
@property int age;
@end

@implementation Person
@end

@interface Watcher : NSObject
@end

@implementation Watcher
- (void)observeValueForKeyPath:(NSString *)path
                      ofObject:(id)object
                        change:(NSDictionary *)change
                       context:(void *)context {
  printf("%s: %d -> %d\n", path.UTF8String, [change[NSKeyValueChangeOldKey] intValue],
         [change[NSKeyValueChangeNewKey] intValue]);
}
@end

int main(void) {
  @autoreleasepool {
    Person *person = [Person new];
    Watcher *watcher = [Watcher new];
    [person addObserver:watcher
             forKeyPath:@"age"
                options:NSKeyValueObservingOptionOld | NSKeyValueObservingOptionNew
                context:NULL];
    Class isa = object_getClass(person);
    printf("isa: %s, under %s\n", class_getName(isa), class_getName(class_getSuperclass(isa)));
    printf("class: %s\n", class_getName(person.class));

    person.age = 18;
    [person removeObserver:watcher forKeyPath:@"age"];
    person.age = 19;
  }
}

// Output:
// isa: NSKVONotifying_Person, under Person
// class: Person
// age: 0 -> 18
