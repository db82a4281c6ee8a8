/* File existence checks and file removal. */
#pragma once
#import <Foundation/NSError.h>

@interface NSFileManager : NSObject
@property(class, readonly, strong) NSFileManager *defaultManager;
- (BOOL)fileExistsAtPath:(NSString *)path;
/**
 * Removes a directory recursively. Removes a symbolic link and not its target, even if `path` ends
 * in a slash. Fails if `path` ends in `.` or `..`.
 */
- (BOOL)removeItemAtPath:(NSString *)path error:(NSError **)error;
@end
