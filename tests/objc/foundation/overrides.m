// NSObject and NSProxy call each documented override point, once.
// test: foundation
#import <Foundation/Foundation.h>
#import <objc/runtime.h>
#include "raises.h"

static int alloc_count, zone_count, class_count, unrecognized_count;

@interface Counted : NSObject @end
@implementation Counted
+ (id)alloc { alloc_count++; return [super alloc]; }
+ (id)allocWithZone:(NSZone *)zone { zone_count++; return [super allocWithZone:zone]; }
- (void)doesNotRecognizeSelector:(SEL)sel { unrecognized_count++; [super doesNotRecognizeSelector:sel]; }
@end

@interface CountedProxy : NSProxy @end
@implementation CountedProxy
+ (id)allocWithZone:(NSZone *)zone { zone_count++; return [super allocWithZone:zone]; }
@end

@interface Registry : NSObject @end
@implementation Registry
+ (id)allocWithZone:(NSZone *)zone {
  static id instance;
  instance = instance ?: [super allocWithZone:zone];
  return [instance retain];
}
@end

@interface Disguised : NSObject @end
@implementation Disguised
- (Class)class { class_count++; return NSLock.class; }
@end

static int post_count;

@interface CountedCenter : NSNotificationCenter @end
@implementation CountedCenter
- (void)postNotification:(NSNotification *)notification { post_count++; [super postNotification:notification]; }
@end

static void count_post(id center, SEL sel, id notification) { post_count++; }

static void test_posting_by_name_sends_post_notification(void) {
  [[[CountedCenter new] autorelease] postNotificationName:@"Name" object:nil];
  CHECK_EQ(post_count, 1);
  [NSNotificationCenter.defaultCenter postNotificationName:@"Name" object:nil];
  class_replaceMethod(NSNotificationCenter.class, @selector(postNotification:), (IMP)count_post, "v@:@");
  [NSNotificationCenter.defaultCenter postNotificationName:@"Name" object:nil];
  CHECK_EQ(post_count, 2);
}

static void test_allocation_goes_through_alloc_with_zone(void) {
  [[Counted new] release];
  CHECK(alloc_count == 1 && zone_count == 1);
  [[[Counted alloc] init] release];
  CHECK(alloc_count == 2 && zone_count == 2);
  [[[Counted allocWithZone:NULL] init] release];
  CHECK(alloc_count == 2 && zone_count == 3);
  [[CountedProxy alloc] release];
  CHECK_EQ(zone_count, 4);
  id first = [[Registry new] autorelease];
  CHECK(first == [[[Registry alloc] init] autorelease]);
}

static void test_class_queries_use_the_reported_class(void) {
  id object = [[Disguised new] autorelease];
  CHECK([object isKindOfClass:NSLock.class] && ![object isKindOfClass:Disguised.class]);
  CHECK([object isMemberOfClass:NSLock.class]);
  CHECK([object conformsToProtocol:@protocol(NSLocking)]);
  CHECK([object respondsToSelector:@selector(tryLock)]);
  CHECK_EQ(class_count, 5);
}

static void test_null_selector_is_unrecognized(void) {
  id object = [[Counted new] autorelease];
  SEL null_selector = NULL;
  CHECK_RAISES(NSInvalidArgumentException, "(null)", [object performSelector:null_selector]);
  CHECK_RAISES(NSInvalidArgumentException, "(null)", [object methodForSelector:null_selector]);
  CHECK_EQ(unrecognized_count, 2);
}

int main(void) {
  @autoreleasepool {
    test_allocation_goes_through_alloc_with_zone();
    test_class_queries_use_the_reported_class();
    test_null_selector_is_unrecognized();
    test_posting_by_name_sends_post_notification();
  }
}
