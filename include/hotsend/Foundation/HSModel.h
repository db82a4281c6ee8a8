/*
 * Models: objects that are serialized to and from JSON, dictionaries and archives by reflection on
 * their ivars and properties. This API is specific to hotsend.
 */
#pragma once
#import <Foundation/NSObject.h>

@class NSArray<ObjectType>, NSData, NSDictionary<KeyType, ObjectType>, NSError;

/**
 * Optional field mapping for a model class. A field's name is its property's name, or its ivar's
 * name without the underscore. A subclass's mappings are merged with its superclass's.
 */
@protocol HSMapping
@optional
/** Returns the key of each field whose key differs from its name: `@{@"uid" : @"id"}`. */
+ (NSDictionary<NSString *, NSString *> *)hs_keys;
/**
 * Returns the class, or class name, of a collection field's elements or of an `id` field's value:
 * `@{@"pets" : Pet.class}`. NSNumber marks a `uint8_t` field, which is otherwise taken as a BOOL.
 */
+ (NSDictionary<NSString *, id> *)hs_classes;
/** Returns the names of the fields to exclude from JSON, archives and descriptions. */
+ (NSArray<NSString *> *)hs_ignoredNames;
/** Returns YES if a key that matches no field is an error. Otherwise such a key is ignored. */
+ (BOOL)hs_rejectsUnknownKeys;
@end

/**
 * On failure, these methods return nil and set `*error`, which names the cause and the key path.
 */
@interface NSObject (HSModel)
/** `json` is an NSData or an NSString. */
+ (instancetype)hs_modelWithJSON:(id)json error:(NSError **)error;
+ (instancetype)hs_modelWithDictionary:(NSDictionary *)dictionary error:(NSError **)error;
+ (NSArray *)hs_modelsWithJSON:(id)json error:(NSError **)error;
+ (NSArray *)hs_modelsWithArray:(NSArray *)dictionaries error:(NSError **)error;

/** Returns a model as a dictionary, or a collection with each model converted to a dictionary. */
- (id)hs_JSONObjectWithError:(NSError **)error;
- (NSData *)hs_JSONDataWithError:(NSError **)error;

/* The implementations of HSModel's methods, for a class that has another superclass. */
- (void)hs_encodeWithCoder:(NSCoder *)coder;
- (void)hs_decodeWithCoder:(NSCoder *)coder;
- (NSString *)hs_description;
@end

/** A base class that implements archiving and -description for its subclasses. */
@interface HSModel : NSObject <HSMapping, NSSecureCoding>
@end
