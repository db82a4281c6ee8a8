// Maps JSON to model objects and back, using their ivars and properties.
#import <Foundation/Foundation.h>

@interface Address : NSObject
@property(copy) NSString *city, *postcode;
@end

@implementation Address
@end

@interface User : NSObject <HSMapping>
@property long uid;
@property(copy) NSString *name;
@property int age;
@property Address *address;
@property(copy) NSArray<User *> *friends;
@end

@implementation User
+ (NSDictionary *)hs_keys {
  return @{@"uid" : @"id"};
}
+ (NSDictionary *)hs_classes {
  return @{@"friends" : User.class};
}
@end

int main(void) {
  @autoreleasepool {
    NSString *json = @"{\"id\": 9007199254740993, \"name\": \"小明\", \"age\": \"18\","
                      " \"address\": {\"city\": \"北京\", \"postcode\": 100000},"
                      " \"friends\": [{\"id\": 2, \"name\": null}]}";
    NSError *error;
    User *user = [User hs_modelWithJSON:json error:&error];
    printf("%s, %d, lives in %s\n", user.name.UTF8String, user.age, user.address.city.UTF8String);

    NSData *data = [user hs_JSONDataWithError:&error];
    printf("%.*s\n", (int)data.length, (const char *)data.bytes);

    if (![User hs_modelWithDictionary:@{@"friends" : @[ @{@"age" : @"old"} ]} error:&error])
      puts(error.localizedDescription.UTF8String);
  }
}

// Output:
// 小明, 18, lives in 北京
// {"id":9007199254740993,"name":"小明","age":18,"address":{"city":"北京","postcode":"100000"},"friends":[{"id":2,"age":0}]}
// friends[0].age: expected an integer from -2147483648 to 2147483647, found the string "old"
