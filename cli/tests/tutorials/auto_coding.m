// NSCoding for free: a base class that archives every ivar. (manual retain/release)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface BaseModel : NSObject <NSSecureCoding>
@end

@implementation BaseModel
+ (BOOL)supportsSecureCoding { return YES; }

- (void)enumerateIvars:(void (^)(NSString *key))block {
    for (Class cls = [self class]; cls != [NSObject class]; cls = [cls superclass]) {
        unsigned int count = 0;
        Ivar *ivars = class_copyIvarList(cls, &count);
        for (int i = 0; i < count; i++) block([NSString stringWithUTF8String:ivar_getName(ivars[i])]);
        free(ivars);
    }
}

- (void)encodeWithCoder:(NSCoder *)aCoder {
    [aCoder encodeInteger:2 forKey:@"version"];
    [self enumerateIvars:^(NSString *key) { [aCoder encodeObject:[self valueForKey:key] forKey:key]; }];
}

- (instancetype)initWithCoder:(NSCoder *)aDecoder {
    if (self = [super init]) {
        NSAssert([aDecoder decodeIntegerForKey:@"version"] == 2, @"unknown version of %@", [self class]);
        NSSet *allowed = [NSSet setWithArray:@[ BaseModel.class, NSString.class, NSNumber.class, NSArray.class, NSDictionary.class, NSDate.class ]];
        [self enumerateIvars:^(NSString *key) {
            id value = [aDecoder decodeObjectOfClasses:allowed forKey:key];
            if (value) [self setValue:value forKey:key];
        }];
    }
    return self;
}
@end

@interface Person : BaseModel
@property (nonatomic, copy) NSString *name;
@property (nonatomic, assign) NSUInteger age;
@end
@implementation Person
- (void)dealloc {
    [_name release];
    [super dealloc];
}
@end

@interface Student : Person
@property (nonatomic, assign) float gpa;
@property (nonatomic, retain) NSDate *enrolled;
@property (nonatomic, retain) NSDictionary *grades;
@property (nonatomic, retain) NSArray *teachers;
@end
@implementation Student
- (void)dealloc {
    [_enrolled release];
    [_grades release];
    [_teachers release];
    [super dealloc];
}
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        Person *teacher = [[[Person alloc] init] autorelease];
        teacher.name = @"Ms. Müller";
        Student *student = [[[Student alloc] init] autorelease];
        student.name = @"小明";
        student.age = 18;
        student.gpa = 3.75f;
        student.enrolled = [NSDate dateWithTimeIntervalSince1970:1600000000];
        student.grades = @{@"math" : @95, @"art" : @80};
        student.teachers = @[ teacher, teacher ];

        NSString *file = [NSString stringWithFormat:@"student-%@.archive", [[NSUUID UUID] UUIDString]];
        NSString *path = [NSTemporaryDirectory() stringByAppendingPathComponent:file];
        NSLog(@"saved: %d", [NSKeyedArchiver archiveRootObject:student toFile:path]);
        Student *loaded = [NSKeyedUnarchiver unarchiveObjectWithFile:path];
        [[NSFileManager defaultManager] removeItemAtPath:path error:NULL];
        NSLog(@"still there: %d", [[NSFileManager defaultManager] fileExistsAtPath:path]);

        NSDateFormatter *formatter = [[[NSDateFormatter alloc] init] autorelease];
        formatter.dateFormat = @"yyyy-MM-dd HH:mm";
        formatter.timeZone = [NSTimeZone timeZoneWithName:@"UTC"];
        NSLog(@"%@, %lu, gpa %.2f, since %@", loaded.name, (unsigned long)loaded.age, loaded.gpa, [formatter stringFromDate:loaded.enrolled]);
        NSLog(@"%@", loaded.grades);
        NSLog(@"%@, shared: %d", [loaded.teachers.lastObject name], loaded.teachers[0] == loaded.teachers[1]);

        NSError *error = nil;
        NSData *data = [NSKeyedArchiver archivedDataWithRootObject:student requiringSecureCoding:YES error:&error];
        Student *again = [NSKeyedUnarchiver unarchivedObjectOfClass:[Student class] fromData:data error:&error];
        NSLog(@"%@ equal grades: %d, error: %@", again.name, [again.grades isEqualToDictionary:student.grades], error);
    }
    return 0;
}
