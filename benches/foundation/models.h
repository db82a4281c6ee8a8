// The JSON and archive benchmarks of workloads.m. One operation processes RECORDS records.
#define RECORDS 100

@interface Place : NSObject <NSCoding>
@property(nonatomic, copy) NSString *city;
@property(nonatomic) double latitude;
@end

@implementation Place
- (void)encodeWithCoder:(NSCoder *)coder {
  [coder encodeObject:_city forKey:@"city"];
  [coder encodeDouble:_latitude forKey:@"latitude"];
}
- (id)initWithCoder:(NSCoder *)coder {
  self = [super init];
  self.city = [coder decodeObjectForKey:@"city"];
  _latitude = [coder decodeDoubleForKey:@"latitude"];
  return self;
}
- (void)dealloc {
  [_city release];
  [super dealloc];
}
@end

@interface User : NSObject <NSCoding>
@property(nonatomic) long uid;
@property(nonatomic) BOOL active;
@property(nonatomic, copy) NSString *name, *email;
@property(nonatomic, copy) NSArray *tags;
@property(nonatomic, retain) Place *place;
@end

@implementation User
- (void)encodeWithCoder:(NSCoder *)coder {
  [coder encodeInt64:_uid forKey:@"uid"];
  [coder encodeBool:_active forKey:@"active"];
  [coder encodeObject:_name forKey:@"name"];
  [coder encodeObject:_email forKey:@"email"];
  [coder encodeObject:_tags forKey:@"tags"];
  [coder encodeObject:_place forKey:@"place"];
}
- (id)initWithCoder:(NSCoder *)coder {
  self = [super init];
  _uid = [coder decodeInt64ForKey:@"uid"];
  _active = [coder decodeBoolForKey:@"active"];
  self.name = [coder decodeObjectForKey:@"name"];
  self.email = [coder decodeObjectForKey:@"email"];
  self.tags = [coder decodeObjectForKey:@"tags"];
  self.place = [coder decodeObjectForKey:@"place"];
  return self;
}
- (void)dealloc {
  [_name release], [_email release], [_tags release], [_place release];
  [super dealloc];
}
@end

static NSData *generate_users_json(long count) {
  NSMutableData *json = [NSMutableData data];
  for (long n = 0; n < count; n++) {
    char record[256];
    int length = snprintf(record, sizeof record,
        "%c{\"uid\":%ld,\"active\":true,\"name\":\"User number %ld\",\"email\":\"user%ld@example.org\","
        "\"tags\":[\"reader\",\"group %ld\"],\"place\":{\"city\":\"北京\",\"latitude\":39.9%ld}}",
        n ? ',' : '[', n, n, n, n % 1000, n % 1000);
    [json appendBytes:record length:length];
  }
  [json appendBytes:"]" length:1];
  return json;
}

static BOOL validate_users(NSArray *users, long count) {
  User *last = [users lastObject];
  return [users count] == count && last.uid == count - 1 && last.active &&
         [last.tags count] == 2 && last.place.latitude > 39 && [last.place.city length] == 2;
}

// The portable approach: parses into dictionaries, then sets properties by key-value coding.
static id decode_model(Class class, NSDictionary *dictionary) {
  id model = [[class new] autorelease];
  for (NSString *key in dictionary) {
    id value = [dictionary objectForKey:key];
    if ([value isKindOfClass:[NSDictionary class]])
      value = decode_model([Place class], value);
    [model setValue:value forKey:key];
  }
  return model;
}

static NSArray *decode_users(NSData *json) {
  NSMutableArray *users = [NSMutableArray array];
  for (NSDictionary *record in [NSJSONSerialization JSONObjectWithData:json options:0 error:NULL])
    [users addObject:decode_model([User class], record)];
  return users;
}

static NSData *users_json, *users_archive;
static NSArray *users;

static void set_up_models(void) {
  users_json = [generate_users_json(RECORDS) retain];
  users = [decode_users(users_json) retain];
  users_archive = [[NSKeyedArchiver archivedDataWithRootObject:users] retain];
}

// Each operation has its own autorelease pool, because it allocates many objects.
#define POOLED_BENCHMARK(name, ...)                                            \
  static BOOL name(long n) {                                                   \
    @autoreleasepool {                                                         \
      return __VA_ARGS__;                                                      \
    }                                                                          \
  }

POOLED_BENCHMARK(decode_json_via_dictionaries, validate_users(decode_users(users_json), RECORDS))
POOLED_BENCHMARK(archive_users, [[NSKeyedArchiver archivedDataWithRootObject:users] length] == [users_archive length])
POOLED_BENCHMARK(unarchive_users, validate_users([NSKeyedUnarchiver unarchiveObjectWithData:users_archive], RECORDS))
#if __has_include(<Foundation/HSModel.h>)
POOLED_BENCHMARK(decode_json_directly, validate_users([User hs_modelsWithJSON:users_json error:NULL], RECORDS))
#endif
