// Archiving without listing fields: first by iterating over the ivars, then with HSModel.
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Person : NSObject <NSCoding>
@property(copy) NSString *name;
@property int age;
@end

@implementation Person
+ (NSArray<NSString *> *)keys {
  NSMutableArray *keys = [NSMutableArray array];
  unsigned count;
  Ivar *ivars = class_copyIvarList(self, &count);
  for (unsigned i = 0; i < count; i++)
    [keys addObject:@(ivar_getName(ivars[i]))];
  free(ivars);
  return keys;
}

- (void)encodeWithCoder:(NSCoder *)coder {
  for (NSString *key in Person.keys)
    [coder encodeObject:[self valueForKey:key] forKey:key];
}

- (instancetype)initWithCoder:(NSCoder *)coder {
  if ((self = [super init]))
    for (NSString *key in Person.keys)
      [self setValue:[coder decodeObjectForKey:key] forKey:key];
  return self;
}
@end

@interface Folder : HSModel
@property(copy) NSString *name;
@property(copy) NSArray<Folder *> *children;
@property(weak) Folder *parent;
@end

@implementation Folder
@end

int main(void) {
  @autoreleasepool {
    Person *ada = [Person new];
    ada.name = @"Ada", ada.age = 36;
    NSData *data = [NSKeyedArchiver archivedDataWithRootObject:ada];
    Person *person = [NSKeyedUnarchiver unarchiveObjectWithData:data];
    printf("%s is %d\n", person.name.UTF8String, person.age);

    Folder *home = [Folder new], *notes = [Folder new];
    home.name = @"home", home.children = @[ notes ];
    notes.name = @"notes", notes.parent = home;
    NSError *error;
    data = [NSKeyedArchiver archivedDataWithRootObject:home requiringSecureCoding:YES error:&error];
    Folder *folder = [NSKeyedUnarchiver unarchivedObjectOfClass:Folder.class fromData:data error:&error];
    printf("%s is in %s\n", folder.children[0].name.UTF8String, folder.children[0].parent.name.UTF8String);

    if (![NSKeyedUnarchiver unarchivedObjectOfClass:Person.class fromData:data error:&error])
      puts(error.localizedDescription.UTF8String);
  }
}

// Output:
// Ada is 36
// notes is in home
// root: the class Folder is not allowed here, only Person
