/* The root class, and the protocols that most classes adopt. */
#pragma once
#import <Foundation/NSObjCRuntime.h>

@class NSCoder, NSInvocation, NSMethodSignature, NSString;

/** The methods that every object implements. */
@protocol NSObject
@property(readonly) NSUInteger hash;
@property(readonly) Class superclass;
@property(readonly, copy) NSString *description;

- (BOOL)isEqual:(id)object;
- (Class)class;
- (instancetype)self;
- (BOOL)isProxy;
- (BOOL)isKindOfClass:(Class)aClass;
- (BOOL)isMemberOfClass:(Class)aClass;
- (BOOL)conformsToProtocol:(Protocol *)aProtocol;
- (BOOL)respondsToSelector:(SEL)aSelector;

- (id)performSelector:(SEL)aSelector;
- (id)performSelector:(SEL)aSelector withObject:(id)object;
- (id)performSelector:(SEL)aSelector withObject:(id)object1 withObject:(id)object2;

- (instancetype)retain NS_AUTOMATED_REFCOUNT_UNAVAILABLE;
- (oneway void)release NS_AUTOMATED_REFCOUNT_UNAVAILABLE;
- (instancetype)autorelease NS_AUTOMATED_REFCOUNT_UNAVAILABLE;
- (NSUInteger)retainCount NS_AUTOMATED_REFCOUNT_UNAVAILABLE;
- (NSZone *)zone NS_AUTOMATED_REFCOUNT_UNAVAILABLE;

@optional
@property(readonly, copy) NSString *debugDescription;
@end

/** The protocol that `-copy` requires. */
@protocol NSCopying
- (id)copyWithZone:(NSZone *)zone;
@end

/** The protocol that `-mutableCopy` requires. */
@protocol NSMutableCopying
- (id)mutableCopyWithZone:(NSZone *)zone;
@end

/** The protocol that keyed archiving and unarchiving require. */
@protocol NSCoding
- (void)encodeWithCoder:(NSCoder *)coder;
- (instancetype)initWithCoder:(NSCoder *)coder;
@end

/** A class that returns YES from +supportsSecureCoding specifies the classes that it decodes. */
@protocol NSSecureCoding <NSCoding>
@property(class, readonly) BOOL supportsSecureCoding;
@end

NS_ROOT_CLASS
@interface NSObject <NSObject> {
  Class isa;
}
+ (void)load;
+ (void)initialize;

+ (instancetype)alloc;
+ (instancetype)allocWithZone:(NSZone *)zone;
+ (instancetype)new;
- (instancetype)init;
- (void)dealloc;
- (id)copy;
- (id)mutableCopy;

+ (Class)class;
+ (Class)superclass;
+ (NSUInteger)hash;
+ (NSString *)description;
+ (NSString *)debugDescription;
+ (NSInteger)version;
+ (void)setVersion:(NSInteger)version;
+ (BOOL)isSubclassOfClass:(Class)aClass;
+ (BOOL)conformsToProtocol:(Protocol *)protocol;
+ (BOOL)instancesRespondToSelector:(SEL)aSelector;
@property(readonly, copy) NSString *className;

/** Returns the IMP for `aSelector`, or a forwarding IMP if there is no such method. */
- (IMP)methodForSelector:(SEL)aSelector;
+ (IMP)instanceMethodForSelector:(SEL)aSelector;

/* An unrecognized selector is handled by these methods, in order. */
+ (BOOL)resolveInstanceMethod:(SEL)sel;
+ (BOOL)resolveClassMethod:(SEL)sel;
- (id)forwardingTargetForSelector:(SEL)aSelector;
- (NSMethodSignature *)methodSignatureForSelector:(SEL)aSelector;
+ (NSMethodSignature *)instanceMethodSignatureForSelector:(SEL)aSelector;
- (void)forwardInvocation:(NSInvocation *)anInvocation;
/** Raises NSInvalidArgumentException. An override must not return. */
- (void)doesNotRecognizeSelector:(SEL)aSelector;
@end

/** A coder sends each of these once for an object. */
@interface NSObject (NSCoderMethods)
/** The class to archive the receiver as. The default is -class. */
@property(readonly) Class classForCoder;
/** The object to archive instead of the receiver. */
- (id)replacementObjectForCoder:(NSCoder *)coder;
/** Follows -initWithCoder:, and like it, consumes the receiver and returns the object to use. */
- (id)awakeAfterUsingCoder:(NSCoder *)coder NS_REPLACES_RECEIVER;
@end
