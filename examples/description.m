// A description that lists an object's ivars by reflection.
#import <Foundation/Foundation.h>

@interface Dog : HSModel
@property(copy) NSString *name;
@property(weak) id owner;
@end

@implementation Dog
@end

// A class that does not inherit from HSModel must implement one method.
@interface Person : NSObject
@property(copy) NSArray<NSString *> *languages;
@property Dog *dog;
@end

@implementation Person {
  double _height;
}
- (NSString *)description {
  return [self hs_description];
}
@end

int main(void) {
  @autoreleasepool {
    Person *person = [Person new];
    person.languages = @[ @"English", @"中文" ];
    person.dog = [Dog new];
    person.dog.name = @"Rex";
    person.dog.owner = person;
    puts(person.description.UTF8String);
  }
}

// Output:
// <Person: 0x…> {
//     height = 0;
//     languages = ("English", "中文");
//     dog = <Dog: 0x…> {
//         name = "Rex";
//         owner = <Person: 0x…>;
//     };
// }
