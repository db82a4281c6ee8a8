// JSON to model and back, by walking properties. (ARC)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@protocol Model <NSObject>
@optional
+ (NSDictionary<NSString *, NSString *> *)replacedKeys;
+ (NSDictionary<NSString *, Class> *)classesInArrays;
@end

@interface NSObject (Model) <Model>
+ (instancetype)modelWithDictionary:(NSDictionary *)dict;
- (id)JSONObject;
@end

@implementation NSObject (Model)

+ (NSDictionary<NSString *, NSString *> *)propertyTypes {
    static NSCache *cache;
    static dispatch_semaphore_t lock;
    static dispatch_once_t onceToken;
    dispatch_once(&onceToken, ^{
        cache = [[NSCache alloc] init];
        lock = dispatch_semaphore_create(1);
    });
    dispatch_semaphore_wait(lock, DISPATCH_TIME_FOREVER);
    NSMutableDictionary *types = [cache objectForKey:self];
    if (!types) {
        types = [NSMutableDictionary dictionary];
        unsigned int count = 0;
        objc_property_t *list = class_copyPropertyList(self, &count);
        for (unsigned int i = 0; i < count; i++) {
            char *raw = property_copyAttributeValue(list[i], "T");
            NSString *type = [@(raw) stringByReplacingOccurrencesOfString:@"\"" withString:@""];
            if ([type rangeOfString:@"@"].location != NSNotFound) type = [type substringFromIndex:1];
            types[@(property_getName(list[i]))] = type;
            free(raw);
        }
        free(list);
        [cache setObject:types forKey:self];
    }
    dispatch_semaphore_signal(lock);
    return types;
}

+ (instancetype)modelWithDictionary:(NSDictionary *)dict {
    id model = [[self alloc] init];
    NSDictionary *replaced = [self respondsToSelector:@selector(replacedKeys)] ? [self replacedKeys] : nil;
    [[self propertyTypes] enumerateKeysAndObjectsUsingBlock:^(NSString *name, NSString *type, BOOL *stop) {
        id value = [dict valueForKeyPath:replaced[name] ?: name];
        if (!value || [value isKindOfClass:[NSNull class]]) return;
        if ([value isKindOfClass:[NSDictionary class]] && ![type hasPrefix:@"NS"]) {
            value = [NSClassFromString(type) modelWithDictionary:value];
        } else if ([value isKindOfClass:[NSArray class]] && [self respondsToSelector:@selector(classesInArrays)]) {
            Class element = [self classesInArrays][name];
            NSMutableArray *models = [NSMutableArray arrayWithCapacity:[value count]];
            for (NSDictionary *item in value) [models addObject:[element modelWithDictionary:item]];
            value = [models copy];
        } else if ([type isEqualToString:@"NSString"] && [value isKindOfClass:[NSNumber class]]) {
            value = [value stringValue];
        }
        [model setValue:value forKey:name];
    }];
    return model;
}

- (id)JSONObject {
    if ([self isKindOfClass:[NSString class]] || [self isKindOfClass:[NSNumber class]]) return self;
    if ([self isKindOfClass:[NSArray class]]) return [self valueForKey:@"JSONObject"];
    NSMutableDictionary *dict = @{}.mutableCopy;
    for (NSString *name in [[self class] propertyTypes].allKeys) dict[name] = [[self valueForKey:name] JSONObject];
    return dict;
}
@end

@interface User : NSObject
@property (nonatomic, copy) NSString *name;
@property (nonatomic, copy) NSString *bio;
@property (nonatomic, assign) NSInteger age;
@property (nonatomic, assign, getter=isVerified) BOOL verified;
@end
@implementation User
@end

@interface Post : NSObject
@property (nonatomic, copy) NSString *ID;
@property (nonatomic, copy) NSString *city;
@property (nonatomic, assign) double score;
@property (nonatomic, strong) User *author;
@property (nonatomic, copy) NSArray<User *> *likes;
@end
@implementation Post
+ (NSDictionary *)replacedKeys { return @{@"ID" : @"id", @"city" : @"place.city"}; }
+ (NSDictionary *)classesInArrays { return @{@"likes" : [User class]}; }
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        NSString *json = @"{\"id\": 1001, \"score\": 4.5, \"place\": {\"city\": \"Z\\u00fcrich\"},"
                          "\"author\": {\"name\": \"Jack\", \"age\": \"27\", \"verified\": true, \"bio\": null},"
                          "\"likes\": [{\"name\": \"Rose\", \"age\": 19}, {\"name\": \"Cal\", \"age\": 30}]}";
        NSError *error;
        NSDictionary *dict = [NSJSONSerialization JSONObjectWithData:[json dataUsingEncoding:NSUTF8StringEncoding]
                                                             options:kNilOptions error:&error];
        Post *post = [Post modelWithDictionary:dict];
        NSLog(@"post %@ from %@ scores %g", post.ID, post.city, post.score);
        NSLog(@"by %@ (%zd), verified %d, bio %@", post.author.name, post.author.age, post.author.isVerified, post.author.bio);
        NSArray *over21 = [post.likes filteredArrayUsingPredicate:[NSPredicate predicateWithFormat:@"age > %d", 21]];
        NSLog(@"%lu likes, over 21: %@", (unsigned long)post.likes.count, [over21.firstObject name]);

        NSData *data = [NSJSONSerialization dataWithJSONObject:[post.author JSONObject]
                                                       options:NSJSONWritingPrettyPrinted | NSJSONWritingSortedKeys error:nil];
        NSLog(@"%@", [[NSString alloc] initWithData:data encoding:NSUTF8StringEncoding]);

        id broken = [NSJSONSerialization JSONObjectWithData:[@"{oops" dataUsingEncoding:NSUTF8StringEncoding]
                                                    options:NSJSONReadingMutableContainers error:&error];
        NSLog(@"%@ %@ %ld", broken, error.domain, (long)error.code);
    }
    return 0;
}
