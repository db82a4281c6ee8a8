#import <Foundation/Foundation.h>

@interface Record : HSModel
@property unsigned long uid;
@property signed char tiny;
@property long count;
@property double ratio;
@property BOOL flag;
@property NSRange span;
@property(copy) NSString *text;
@property NSMutableData *blob;
@property(copy) NSArray<Record *> *children;
@property id anything;
@end

@implementation Record
+ (NSDictionary *)hs_keys { return @{@"uid" : @"id"}; }
+ (NSDictionary *)hs_classes { return @{@"children" : Record.class}; }
@end
