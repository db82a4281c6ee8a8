/* A root class for proxy objects. */
#pragma once
#import <Foundation/NSObject.h>

/**
 * Also forwards -isKindOfClass:, -isMemberOfClass:, -conformsToProtocol: and -respondsToSelector:.
 */
NS_ROOT_CLASS
@interface NSProxy <NSObject> {
  Class isa;
}
+ (instancetype)alloc;
+ (instancetype)allocWithZone:(NSZone *)zone;
+ (Class)class;
+ (BOOL)respondsToSelector:(SEL)aSelector;
- (void)dealloc;

- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel;
- (void)forwardInvocation:(NSInvocation *)invocation;
@end
