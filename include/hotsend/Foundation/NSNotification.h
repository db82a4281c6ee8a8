/* In-process notifications. */
#pragma once
#import <Foundation/NSObject.h>

@class NSDictionary, NSOperationQueue;

typedef NSString *NSNotificationName;

@interface NSNotification : NSObject <NSCopying>
+ (instancetype)notificationWithName:(NSNotificationName)name object:(id)sender;
+ (instancetype)notificationWithName:(NSNotificationName)name object:(id)sender userInfo:(NSDictionary *)userInfo;
@property(readonly, copy) NSNotificationName name;
@property(readonly, strong) id object;
@property(readonly, copy) NSDictionary *userInfo;
@end

/**
 * Observers are notified on the posting thread, in registration order. A nil `name` or `sender` is
 * a wildcard.
 */
@interface NSNotificationCenter : NSObject
@property(class, readonly, strong) NSNotificationCenter *defaultCenter;

/** Stores a weak reference to `observer`. */
- (void)addObserver:(id)observer selector:(SEL)selector name:(NSNotificationName)name object:(id)sender;
#if __has_extension(blocks)
/**
 * Returns the token to pass to -removeObserver:. Operation queues are unsupported, so pass nil for
 * `queue`.
 */
- (id<NSObject>)addObserverForName:(NSNotificationName)name
                            object:(id)sender
                             queue:(NSOperationQueue *)queue
                        usingBlock:(void (^)(NSNotification *notification))block;
#endif
- (void)removeObserver:(id)observer;
- (void)removeObserver:(id)observer name:(NSNotificationName)name object:(id)sender;

- (void)postNotification:(NSNotification *)notification;
- (void)postNotificationName:(NSNotificationName)name object:(id)sender;
- (void)postNotificationName:(NSNotificationName)name object:(id)sender userInfo:(NSDictionary *)userInfo;
@end
