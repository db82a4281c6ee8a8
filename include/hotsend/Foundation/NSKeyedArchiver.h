/*
 * Object graph serialization, in a hotsend-specific format. Only one thread at a time may use a
 * coder.
 */
#pragma once
#import <Foundation/NSCoder.h>

@class NSArray<ObjectType>, NSData, NSKeyedArchiver, NSKeyedUnarchiver, NSMutableData;

FOUNDATION_EXPORT NSString *const NSKeyedArchiveRootObjectKey;
FOUNDATION_EXPORT NSString *const NSInvalidArchiveOperationException;
FOUNDATION_EXPORT NSString *const NSInvalidUnarchiveOperationException;

@protocol NSKeyedArchiverDelegate <NSObject>
@optional
/** Returns the object to encode instead of `object`, or nil. */
- (id)archiver:(NSKeyedArchiver *)archiver willEncodeObject:(id)object;
- (void)archiver:(NSKeyedArchiver *)archiver didEncodeObject:(id)object;
- (void)archiver:(NSKeyedArchiver *)archiver willReplaceObject:(id)object withObject:(id)newObject;
- (void)archiverWillFinish:(NSKeyedArchiver *)archiver;
- (void)archiverDidFinish:(NSKeyedArchiver *)archiver;
@end

@protocol NSKeyedUnarchiverDelegate <NSObject>
@optional
/** Returns the class to use for a missing one. `classNames` is `name` and its fallbacks. */
- (Class)unarchiver:(NSKeyedUnarchiver *)unarchiver
    cannotDecodeObjectOfClassName:(NSString *)name
                  originalClasses:(NSArray<NSString *> *)classNames;
/** Returns the object to use instead of `object`. Nil keeps `object`. */
- (id)unarchiver:(NSKeyedUnarchiver *)unarchiver didDecodeObject:(id)object;
- (void)unarchiver:(NSKeyedUnarchiver *)unarchiver willReplaceObject:(id)object withObject:(id)newObject;
- (void)unarchiverWillFinish:(NSKeyedUnarchiver *)unarchiver;
- (void)unarchiverDidFinish:(NSKeyedUnarchiver *)unarchiver;
@end

/** Methods that take no NSError raise NSInvalidArchiveOperationException. */
@interface NSKeyedArchiver : NSCoder
+ (NSData *)archivedDataWithRootObject:(id)object
                 requiringSecureCoding:(BOOL)requiresSecureCoding
                                 error:(NSError **)error;
+ (NSData *)archivedDataWithRootObject:(id)object;
/** Replaces the file at `path` atomically. Returns NO if it cannot be written. */
+ (BOOL)archiveRootObject:(id)object toFile:(NSString *)path;

- (instancetype)initRequiringSecureCoding:(BOOL)requiresSecureCoding;
/** -finishEncoding appends the archive to `data`. */
- (instancetype)initForWritingWithMutableData:(NSMutableData *)data;
- (void)finishEncoding;
/** The archive. Reading it finishes encoding, if necessary. */
@property(readonly, strong) NSData *encodedData;
@property(readwrite) BOOL requiresSecureCoding;
@property(assign) id<NSKeyedArchiverDelegate> delegate;

/* The name to archive a class under. An archiver's own entry takes precedence. Nil removes one. */
+ (void)setClassName:(NSString *)codedName forClass:(Class)aClass;
- (void)setClassName:(NSString *)codedName forClass:(Class)aClass;
+ (NSString *)classNameForClass:(Class)aClass;
- (NSString *)classNameForClass:(Class)aClass;
@end

/** Methods that take no NSError raise NSInvalidUnarchiveOperationException. */
@interface NSKeyedUnarchiver : NSCoder
/*
 * These use secure coding: every class must adopt NSSecureCoding and be listed by the caller that
 * decodes it.
 */
+ (id)unarchivedObjectOfClass:(Class)aClass fromData:(NSData *)data error:(NSError **)error;
+ (id)unarchivedObjectOfClasses:(NSSet *)classes fromData:(NSData *)data error:(NSError **)error;
+ (id)unarchivedArrayOfObjectsOfClass:(Class)aClass fromData:(NSData *)data error:(NSError **)error;
- (instancetype)initForReadingFromData:(NSData *)data error:(NSError **)error;

/* These instantiate any class that the archive specifies. */
+ (id)unarchiveTopLevelObjectWithData:(NSData *)data error:(NSError **)error;
+ (id)unarchiveObjectWithData:(NSData *)data;
/** Returns nil if no file exists at `path`. */
+ (id)unarchiveObjectWithFile:(NSString *)path;
- (instancetype)initForReadingWithData:(NSData *)data;

- (void)finishDecoding;
/* The class for an archived name. An unarchiver's own entry takes precedence. Nil removes one. */
+ (void)setClass:(Class)aClass forClassName:(NSString *)name;
- (void)setClass:(Class)aClass forClassName:(NSString *)name;
+ (Class)classForClassName:(NSString *)name;
- (Class)classForClassName:(NSString *)name;
@property(assign) id<NSKeyedUnarchiverDelegate> delegate;
@property(readwrite) BOOL requiresSecureCoding;
@property(readwrite) NSDecodingFailurePolicy decodingFailurePolicy;
@end

@interface NSObject (NSKeyedArchiverObjectSubstitution)
/* By default, these send -classForCoder and -replacementObjectForCoder:. */
@property(readonly) Class classForKeyedArchiver;
- (id)replacementObjectForKeyedArchiver:(NSKeyedArchiver *)archiver;
/** The names of the classes to decode, in order of preference, if the receiver does not exist. */
+ (NSArray<NSString *> *)classFallbacksForKeyedArchiver;
@end

@interface NSObject (NSKeyedUnarchiverObjectSubstitution)
/** The class to decode instead of the receiver, unless an unarchiver maps the receiver's name. */
+ (Class)classForKeyedUnarchiver;
@end
